"""Load one server with Chromium: `python -m benchmarks.load [--study STUDY]`.

The study must have biomes and plots; by default it is a simulated one of the paper's size.
"""

import argparse
import random
import re
import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import Any

import numpy as np
import psutil
import tomlkit

from analysis.biomes.results import BiomeMap
from analysis.cache import compute
from analysis.pipeline import open_study
from app.state import Library
from app.views.pages import pages_of
from benchmarks.maps import MAP, WATCH, turn_wheel
from benchmarks.timing import PAPER, simulated_study
from tests.browser.driver import COMPUTING_MS, Tab, chromium, free_port
from tests.browser.servers import running

FORGOTTEN_AFTER_S = 20  # Panel collects a closed tab's views some seconds after they are let go


def memory_mb(server: psutil.Process) -> float:
    """Resident memory, without the mapped files that the system can drop at any time."""
    memory = server.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e6


def point_at_map(tab: Tab) -> None:
    tab.image(MAP)
    tab.page.evaluate(WATCH)
    tab.page.mouse.move(*tab.position(MAP, *np.reshape(tab.ranges(MAP), (2, 2)).mean(1)))


def repeat_visits(
    tab: Tab, server: psutil.Process, study: str, pages: list[str], count: int
) -> list[str]:
    """Each visit is a new session, on each page in turn, and zooms the biome map."""

    def settled_after(visits: int) -> float:
        for number in range(visits):
            tab.open(study, page := pages[number % len(pages)])
            if page == "biomes":
                point_at_map(tab)
                turn_wheel(tab, -300)
            tab.until("Bokeh.documents[0].is_idle")
        tab.page.goto("about:blank")
        time.sleep(FORGOTTEN_AFTER_S)
        return memory_mb(server)

    before, after = settled_after(len(pages)), settled_after(count)
    return [
        f"| Server memory after one visit of each page | {before:,.0f} MB |",
        f"| After {count} more visits | {after:,.0f} MB ({after / before - 1:+.1%}) |",
    ]


def crowd(tabs: list[Tab], server: psutil.Process, study: str, biome_map: BiomeMap) -> list[str]:
    """All open the map at once. Each then zooms and selects, which must move no other."""

    def state(tab: Tab) -> Any:
        return tab.ranges(MAP), tab.page.get_by_label(slider).input_value()

    slider = f"{biome_map.classes[0]}, lowest probability"
    for tab in tabs:
        tab.page.goto(f"{tab.server}/?study={study}", wait_until="commit")
    for tab in tabs:
        tab.finding()
        tab.image(MAP)
    untouched, chosen = state(tabs[0]), []
    for number, tab in enumerate(tabs, 1):
        assert state(tab) == untouched, "a visitor's view moved with another's"
        tab.drag(*(tab.slider_handle(biome_map.classes[0], at) for at in (0, 8 * number)))
        point_at_map(tab)
        turn_wheel(tab, -60 * number)
        chosen.append(state(tab))
    assert [*map(state, tabs)] == chosen, "a visitor's view moved with another's"
    return [
        f"| Visitors at once | {len(tabs)} |",
        f"| Different views that they kept | {len({*map(str, chosen)})} |",
        f"| Server memory with them | {memory_mb(server):,.0f} MB |",
        _times_row("Wheel to painted frame", [turn_wheel(tab, 60) for tab in tabs]),
    ]


def beside_a_job(tabs: list[Tab], study: str) -> str:
    """The first visitor opens a study that is not computed yet, while the others zoom."""
    worker, *others = tabs
    worker.open(study, "species", wait=False)
    working = worker.page.get_by_role("status").filter(has_text=re.compile("Fitting|Scoring"))
    working.or_(worker.page.locator("h1:visible")).first.wait_for(timeout=COMPUTING_MS)
    cancel, times_ms = worker.page.get_by_role("button", name="Cancel"), []
    for tab, turn in ((tab, turn) for turn in (-60, 60, -60) for tab in others):
        taken_ms = turn_wheel(tab, turn)
        if worker.page.locator("h1:visible").count():  # the job has ended
            break
        times_ms.append(taken_ms)
    else:
        cancel.click()
    return _times_row("The same while one visitor fits the study anew", times_ms)


def _times_row(work: str, times_ms: list[float]) -> str:
    if not times_ms:
        return f"| {work} | over too soon to time |"
    spread = f"at most {max(times_ms):,.0f} ms in {len(times_ms)} turns"
    return f"| {work} | {median(times_ms):,.0f} ms; {spread} |"


def main(study: Path | None = None, visitors: int = 10, visits: int = 100) -> None:
    """Print the findings as a Markdown table."""
    study = study or simulated_study(PAPER)
    compute((pipeline := open_study(study)).stages())
    biome_map, pages = pipeline.biomes.biome_map.result(), pages_of(pipeline.study)
    settings = tomlkit.parse(study.read_text())
    settings["biomes"]["probe_c"] = random.uniform(0.9, 1.1)  # which no cache holds
    with (
        NamedTemporaryFile(dir=study.parent, suffix=".toml") as file,
        TemporaryFile("w+") as log,
        chromium() as browser,
    ):
        (variant := Path(file.name)).write_text(tomlkit.dumps(settings))
        key, variant_key = map(Library().add, map(str, (study, variant)))
        with running(study, variant, "--port", free_port(), stderr=log) as (process, address):
            server = psutil.Process(process.pid)
            tabs = [Tab(browser, address) for _ in range(visitors)]
            print(f"| {len(biome_map.tiles):,} tiles | |\n|---|---|")
            if visits:
                print(*repeat_visits(tabs[0], server, key, pages, visits), sep="\n", flush=True)
            print(*crowd(tabs, server, key, biome_map), sep="\n", flush=True)
            print(beside_a_job(tabs, variant_key))
        log.seek(0)
        problems = [*(problem for tab in tabs for problem in tab.problems), *log]
        print(f"| Errors in the browsers, and lines in the server's log | {len(problems)} |")
        print(*problems, sep="\n")
        shared = {stage.folder for stage in pipeline.stages()}
        for folder in {stage.folder for stage in open_study(variant).stages()} - shared:
            for made in (folder, folder.with_suffix(".unfinished")):
                shutil.rmtree(made, ignore_errors=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", type=Path, help="a study file")
    parser.add_argument("--visitors", type=int, default=10, help="at once")
    parser.add_argument("--visits", type=int, default=100, help="one after another; 0 skips them")
    main(**vars(parser.parse_args()))
