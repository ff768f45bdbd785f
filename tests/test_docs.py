"""The manual is true: its snippets run, its settings exist and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import rasterio
import typer
from pydantic import BaseModel
from typer.testing import CliRunner

from analysis.io.source import Source
from analysis.study import Study
from app.cli import cli
from tests.browser.driver import free_port
from tests.browser.servers import running

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# Only parsed: what needs a network or a cluster, and slow commands that the tutorial runs already.
PARSED_PAGES = {"encoders.md", "papers.md"}
PARSED_WORDS = {
    "fetch",
    "brazil",
    "agbref",
    "biomass",
    "--scheduler",
    "simulate",
    "serve",
    "report",
}

# What a section must have, for snippets that show only a part of it.
LEAST = {
    "biomes": {"embeddings": "tiles.csv", "map": "map.gpkg"},
    "biomass": {"samples": "samples.csv"},
    "validation": {"reference": "cells.csv", "maps": {"ours": "agb.tif"}},
}

DESK_STUDY = """
biomes = { embeddings = "tiles.csv", map = "map.geojson" }
biomass = { samples = "footprints.csv", mlp.epochs = 2 }
"""


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def commands(block):
    """The arguments of each line that starts with `ecotone`."""
    return [shlex.split(line, comments=True) for line in re.findall(r"^ecotone (.*)", block, re.M)]


def ecotone(*arguments):
    if arguments[0] == "serve":
        with running(*arguments[1:], "--port", free_port()) as (_, address):
            return f"Ecotone is at {address}\n"
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_tutorial_gives_what_it_shows(tmp_path, monkeypatch):
    """`sh` blocks run, a `toml` block is saved, and a `text` block is output, with … for a gap."""
    monkeypatch.chdir(tmp_path)
    output = ""
    for language, block in blocks(ROOT / "docs/tutorial.md"):
        if language == "sh":
            output = ""
            for program, *arguments in map(shlex.split, block.splitlines()):
                if program == "ecotone":
                    output += ecotone(*arguments)
                else:
                    subprocess.run([program, *arguments], check=True)
        elif language == "toml":
            Path(block.split()[1]).write_text(block, "utf-8")
        elif language == "text":
            parts = (re.escape(part.strip()) for part in block.split("…"))
            assert re.search(".*".join(parts), output, re.S), output
    assert "My map" in Path("mine.html").read_text("utf-8")

    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [path for path in Path("results/mine").glob("*.csv") if path.name not in manual] == []


@pytest.fixture(scope="module")
def desk(tmp_path_factory, write_gradient):
    """The files that snippets name: `cerrado/`, its `study.toml`, and rasters in `aef/`."""
    folder = tmp_path_factory.mktemp("desk")
    (folder / "cerrado").mkdir()
    study = write_gradient(folder / "cerrado")
    random = np.random.default_rng(0)
    vectors = random.normal(size=(64, 8, 8))
    vectors /= np.linalg.norm(vectors, axis=0)
    samples = pd.DataFrame(vectors.reshape(64, -1).T).rename(columns="A{:02}".format)
    lon, lat = random.uniform(0, 5, (2, len(samples)))
    samples.assign(lon=lon, lat=lat, agbd=150 + 300 * samples["A00"]).to_csv(
        folder / "cerrado/footprints.csv", index=False
    )
    study.write_text(DESK_STUDY)
    (folder / "cerrado/plots.csv").unlink()  # scoring species is slow, and the tutorial does it
    shutil.copytree(folder / "cerrado", folder, dirs_exist_ok=True)

    (folder / "aef/2024").mkdir(parents=True)
    grid = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 1e5)}
    for name in ("aef/tile.tiff", "aef/2024/tile.tiff"):
        with rasterio.open(folder / name, "w", "GTiff", 8, 8, 64, dtype="float32", **grid) as file:
            file.write(vectors)
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in {"tutorial.md", *PARSED_PAGES}],
    ids=lambda page: page.name,
)
def test_snippets_run_in_order(page, desk, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk"))
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(block, names)
        for arguments in commands(block):
            if arguments[0] == "init":
                Path(arguments[1], "study.toml").unlink()
            if PARSED_WORDS.isdisjoint(arguments):
                assert ecotone(*arguments)
                for option, value in pairwise(arguments):
                    assert option not in ("-o", "--out") or Path(value).exists()

    if page.name == "python.md":
        farm = names["biomass"].iloc[0]
        assert 0 < farm["carbon_mg_low"] < farm["carbon_mg_high"]
        assert names["hv"].render(names["figure"]).renderers
        assert Path("island.html").stat().st_size


@each_page
def test_commands_parse_and_studies_validate(page):
    group = typer.main.get_command(cli)
    for language, block in blocks(page):
        for name, *arguments in commands(block):
            group.commands[name].make_context(name, arguments)
        if language == "toml":
            study = {"title": page.stem} | tomllib.loads(block)
            sections = {name: LEAST[name] | study[name] for name in LEAST if name in study}
            Study.model_validate(study | sections)


def section(page, anchor):
    """The text under a heading with its subheadings; without an anchor, the whole page."""
    text = page.read_text("utf-8")
    prose = BLOCK.sub(lambda block: " " * len(block[0]), text)  # a comment is no heading
    for heading in re.finditer(r"^(#+) (.*)", prose, re.M):
        if anchor in ("", re.sub(r"[^\w\- ]", "", heading[2].lower()).replace(" ", "-")):
            end = re.compile(rf"^#{{1,{len(heading[1])}}} ", re.M).search(prose, heading.end())
            return text[heading.start() : end and end.start()]
    return ""


def follow(page, link):
    """What a link leads to: text, True for another kind of file, or something false."""
    name, _, anchor = link.partition("#")
    target = page.parent / (name or page.name)
    return target.exists() and (target.suffix != ".md" or section(target, anchor))


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8"))
    assert [link for link in links if not follow(page, link)] == []


def settings_tables(annotation, name=""):
    """Each table of a study file, as its dotted name and its model."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield name, annotation
        for key, field in annotation.model_fields.items():
            if key not in ("years", "weights"):  # the parent's keys again, and a bare path
                yield from settings_tables(field.annotation, f"{name}.{key}".lstrip("."))
    for argument in get_args(annotation):
        yield from settings_tables(argument, name)


def words_in_code(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.+?`", text, re.S))))


def test_every_setting_is_listed_and_explained_where_its_link_leads():
    page = ROOT / "docs/studies.md"
    index = section(page, "every-key")
    shared = words_in_code(index.partition("▦")[2].partition("\n")[0])
    listed, unexplained = set(), []
    for names, cell in re.findall(r"^\| (.+?) \|(.*)\|$", index, re.M):
        keys = words_in_code(cell) - {"path"}
        keys |= shared if "▦" in names else set()
        listed |= {(name, key) for name in re.findall(r"`(.+?)`", names) or [""] for key in keys}
        for linked, link in re.findall(r"\[`(.+?)`\]\((.+?)\)", cell):
            explained = words_in_code(follow(page, link))
            unexplained += [(key, link) for key in linked.split(", ") if key not in explained]

    assert unexplained == []
    assert listed == {
        (name, key)
        for name, model in settings_tables(Study)
        for key in model.model_fields.keys() - Source.model_fields.keys()
    }
