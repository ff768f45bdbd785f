"""What a head sees in a landscape: its last hidden layer, reduced to three colours."""

from collections.abc import Mapping

import numpy as np

from analysis.biomass.map_inputs import open_inputs
from analysis.biomass.model import Model
from analysis.colours import principal_colours
from analysis.io.source import Source
from analysis.spatial.grids import window_grid
from analysis.spatial.tiles import Grid

WINDOW_PIXELS, ENCODED_WINDOW_CELLS = 256, 42  # an encoder takes a pass for each cell


def activation_colours(
    model: Model, layers: Mapping[str, Source], device: str = "auto"
) -> tuple[Grid, np.ndarray]:
    """A window near the middle of the raster, as (rows, columns, 4) uint8 RGBA.

    Red, green and blue are the first principal components of the first member's activations (for
    `lp`, which has none, of its input). Like colours mean like activations; hues mean nothing.
    """
    from analysis.biomass.predictor import predictor_for
    from analysis.device import choose_device

    inputs = open_inputs(model.description, layers)[0]
    assert inputs.sample
    row, column, sample_height, sample_width = inputs.sample
    description = model.description
    side = ENCODED_WINDOW_CELLS * description.step if description.encoder else WINDOW_PIXELS
    height, width = (
        min(side, WINDOW_PIXELS, size) for size in (inputs.grid.height, inputs.grid.width)
    )
    row = min(max(row - (height - sample_height) // 2, 0), inputs.grid.height - height)
    column = min(max(column - (width - sample_width) // 2, 0), inputs.grid.width - width)
    window, core = inputs.widen((row, column, height, width))
    values, valid = inputs.read(window)

    hidden = predictor_for(model, choose_device(device)).activations(values)
    colours = np.zeros((height, width, 4), np.uint8)
    colours[valid[core], :3] = principal_colours(hidden[core][valid[core]])
    colours[valid[core], 3] = 255
    return window_grid(inputs.grid, (row, column, height, width)), colours
