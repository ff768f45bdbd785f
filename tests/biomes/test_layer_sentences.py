import numpy as np

from analysis.biomes.layer_sentences import layer_sentence, selection_sentence
from analysis.biomes.selection import percent_codes, select_tiles
from tests.decisions.builders import biome_map, grid_tiles

CHANCES = np.array([[0.98, 0.01, 0.01], [0.98, 0.01, 0.01], [0.01, 0.44, 0.55], [0.01, 0.01, 0.98]])


def test_each_sentence_gives_the_share_of_land_that_it_speaks_of():
    seen = biome_map(grid_tiles(0, 0.1, 0.1, 1, 4), "ABC", np.log(CHANCES), np.array([0, 0, 1, 2]))
    seen.predicted_label = CHANCES.argmax(axis=1)
    assert "the largest, A, covers 50%" in layer_sentence(seen, "map_label")
    assert "25% of the land to C; seen from space, it is the likeliest class on 50%" in (
        layer_sentence(seen, "class", 2)
    )
    assert "25% of the land looks most like another" in layer_sentence(seen, "disagreement")
    assert "B and C mix the most" in layer_sentence(seen, "entropy")
    assert "25% of the land" in layer_sentence(seen, "blend")
    ranges = [[0, 100], [30, 100], [0, 100]]
    selection = select_tiles(percent_codes(CHANCES), seen.tiles.area_km2, ranges)
    assert selection_sentence(selection, seen.classes, ranges) == (
        "123 km², or 25.0% of the map, is 30–100% B."
    )
