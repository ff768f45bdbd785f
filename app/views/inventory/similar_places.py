"""The places and plots that look like one plot from space, for its drawer."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import panel as pn

from analysis.biomes.similar import ALIKE_SHARE, Similar, find_similar
from analysis.biomes.stages import BiomeStages
from analysis.io.map_files import write_tiles
from app.plots.markup import ramp_html
from app.plots.places import km_text, place_text
from app.plots.pointer import HoverLine, on_hover
from app.plots.species_maps import SIMILARITY_RAMP, similarity_map
from app.views.charts import chart
from app.views.downloads import download_links
from app.views.parts import column, data_table, heading, html, note, row, table
from app.views.pending import Pending

TITLES = {
    "plot_id": "Plot",
    "place": "Place",
    "map_label": "Map label",
    "distance_km": "km away",
    "shared_species": "Shared species",
    "similarity": "Similarity",
}
MAP_PX = 300


def similar_places(
    stages: BiomeStages, plot: int, open_plot: Callable[[int], None], simulated: bool
) -> Pending:
    """It reads every tile's embedding, off the event loop."""
    assert stages.matched_plots
    plots, biome_map = stages.matched_plots.result(), stages.biome_map.result()

    def compare() -> Similar:
        return find_similar(stages.embeddings.result().features, biome_map, plots, plot)

    def show(similar: Similar) -> pn.Column:
        origin = tuple(plots.table.loc[plot, ["lon", "lat"]])
        figure, tiles = similarity_map(
            similar, biome_map, stages.drawing.result(), origin, height=MAP_PX
        )

        def describe(x: float, y: float) -> list[HoverLine]:
            tile = tiles.tile_at(x, y)
            if tile is None:
                return []
            return [HoverLine("Similarity", f"{similar.similarity[tile]:.3f}")]

        def write(folder: Path) -> Path:
            values = pd.DataFrame({"similarity": similar.similarity})
            return write_tiles(folder / "similarity", biome_map.tiles, values, simulated=simulated)

        on_hover(figure, describe)
        alike = f"Most similar {ALIKE_SHARE:.0%}"
        legend = ramp_html(alike, SIMILARITY_RAMP, f"{similar.threshold:.2f}", "1")
        names = [
            f"{number}. {place_text(round(place.lon, 2), round(place.lat, 2))}".replace(" ", "\xa0")
            for number, place in enumerate(similar.places.itertuples(), 1)
        ]
        places = table(_titled(similar.places.assign(place=names)), {"km away": ",.0f"})
        others = _titled(similar.plots.round({"distance_km": 0}).astype({"distance_km": int}))
        widths = {"km away": 88, "Shared species": 126, "Similarity": 92}
        clickable = data_table(others, pagination=None, selectable=False, widths=widths)
        clickable.on_click(lambda event: open_plot(int(others.index[event.row])))
        return column(
            column(
                chart(figure),
                row(html(legend), download_links({"For a GIS": write}), gap="4px"),
                gap="4px",
            ),
            column(heading("Most similar places"), places, gap="0"),
            column(heading("Most similar plots"), clickable, gap="4px"),
            note(
                "Similarity is the cosine of the standardised embeddings: 1 if they are alike, "
                f"about 0 if unrelated. The places lie at least {km_text(similar.apart_km)} km "
                "from this plot, the orange dot, and from one another. Plots on its own tile are "
                "left out. Click a plot to open it."
            ),
        )

    return Pending([compare], show, compact=True)


def _titled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[[name for name in TITLES if name in rows]].rename(columns=TITLES)
