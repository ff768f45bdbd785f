from pathlib import Path

from analysis.fetch.area import Area
from analysis.fetch.order import PUBLISHERS
from analysis.fetch.publisher import Request
from analysis.study import read_study

STUDIES = Path(__file__).parents[2] / "docs" / "studies"


def test_the_papers_studies_name_what_fetch_writes(study_from):
    def printed(name, year):
        publisher = PUBLISHERS[name]
        request = Request("", Path(), {year: Area([])}, variant=publisher.variants[0])
        return study_from(f"in that folder:{publisher.study_lines(request)}")

    biomes, biomass = (read_study(STUDIES / f"{name}-paper.toml") for name in ("biome", "biomass"))
    assert biomes.biomes.embeddings.path == printed("clay", 2024).biomes.embeddings.path
    assert biomes.biomes.map.path == printed("ibge", 2019).biomes.map.path
    assert (
        biomass.biomass.scenes[0].layers["aef"].path == printed("aef", 2020).biomes.embeddings.path
    )
    assert biomass.validation.maps["cci"].path == printed("cci", 2020).validation.maps["cci"].path
    for name, pattern in biomass.biomass.table_vectors.items():
        assert pattern == PUBLISHERS[name].pattern
    assert {one.credit for one in PUBLISHERS.values()} <= {*biomes.credits, *biomass.credits}
