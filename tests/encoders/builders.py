"""Small studies with a frozen encoder."""

import numpy as np
import torch
from scipy.ndimage import uniform_filter

from analysis.biomass.encoders.table import L2A_BANDS
from analysis.io.cog import write_cog
from tests.biomass.study_builders import footprints_on, plan, utm_grid

CPU = torch.device("cpu")
RESNET = "timm/resnet18.a1_in1k"
TINY = {"name": "timm/test_resnet", "weights": "random", "input_pixels": 32}
QUICK_DECODER = {"epochs": 2, "width": 8, "batch_size": 16}


def made_up_image(size=96):
    return np.random.default_rng(0).uniform(100, 3000, (size, size, 12)).astype("float32")


def footprints_in(image, count):
    """Biomass is planted: it rises with the greenness of the 50 m around a footprint."""
    red, infrared = uniform_filter(image[..., 3], 5), uniform_filter(image[..., 7], 5)
    greenness = (infrared - red) / (infrared + red)
    rows, columns = np.random.default_rng(0).integers(0, len(image), (2, count))
    table = footprints_on(utm_grid(len(image)), rows, columns)
    return table.assign(agb=200 + 150 * greenness[rows, columns])


def write_sentinel2(path, image, bands=L2A_BANDS):
    write_cog(path, utm_grid(len(image)), image, list(bands))


def plan_encoders(folder, image=None, count=120, **settings):
    image = made_up_image() if image is None else image
    folder.mkdir(exist_ok=True)
    write_sentinel2(folder / "s2.tif", image)
    defaults = {
        "layers": {"sentinel2": "s2.tif"},
        "heads": ["upernet"],
        "encoders": [TINY],
        "patch_pixels": 5,
        "splits": {"block_degrees": 0.004, "folds": 3, "test_folds": 1},
        "upernet": QUICK_DECODER,
    }
    table = settings.pop("table", None)
    table = footprints_in(image, count) if table is None else table
    return plan(folder, table, **defaults | settings)
