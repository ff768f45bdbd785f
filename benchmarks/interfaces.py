"""What a user waits for at the command line and in the browser, with every result cached."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from analysis.cache import compute
from analysis.pipeline import open_study
from app.state import Library
from app.views.pages import PAGES, pages_of
from benchmarks.timing import PAPER, seconds, simulated_study, timed
from tests.browser.driver import Tab, chromium, serving

REPEATS = 3
ALL_DRAWN = """() => [...Bokeh.index.all_views()].filter(one => one.frame && one.el.offsetParent)
    .map(one => one.has_finished()).reduce((all, one) => all !== false && one, null)"""


def command_s(*arguments: str) -> float:
    command = [sys.executable, "-c", "from app.cli import main; main()", *arguments]
    runs = [
        timed(lambda: subprocess.check_output(command, stderr=subprocess.STDOUT))
        for _ in range(REPEATS)
    ]
    return median(spent_s for spent_s, _ in runs)


def page_s(tab: Tab, study: str, page: str) -> tuple[float, float]:
    """From the address to painted figures: on the server's first visit, and on later ones."""

    def visit() -> None:
        tab.open(study, page)
        if study:
            tab.until(ALL_DRAWN)

    first, *later = (timed(visit)[0] for _ in range(1 + REPEATS))
    return first, median(later)


def drawer_and_search_s(tab: Tab, study: Path, key: str) -> tuple[float, float]:
    plots = open_study(study).biomes.matched_plots.result()
    tab.open(key, "species")

    def click(position: list[float]) -> None:
        tab.page.mouse.click(*position)
        tab.drawer.get_by_role("row").nth(1).wait_for()

    def search(name: str) -> None:
        tab.page.get_by_label("Search species").fill(name)
        tab.page.locator(".tabulator-row:visible").first.get_by_text(name).wait_for()

    clicks = []
    for lon, lat in plots.table.loc[plots.table["species_count"] > 0, ["lon", "lat"]].values[:5]:
        position = tab.map_position("fold-map", lon, lat)
        clicks.append(timed(lambda position=position: click(position))[0])
        tab.drawer.get_by_role("button", name="Close").click()
        tab.drawer.wait_for(state="hidden")
    searches = [timed(lambda name=name: search(name))[0] for name in plots.species[::1000]]
    return median(clicks), median(searches)


def main() -> None:
    """Print the timings as a Markdown table."""
    paper = simulated_study(PAPER)
    key = Library().add(str(paper))
    print("| Wait | Time | On a server's first visit |\n|---|---|---|")
    pipelines = {key: open_study(paper), "simulated": open_study("simulated")}
    for pipeline in pipelines.values():
        compute(pipeline.stages())
    with TemporaryDirectory() as out:
        commands = {
            "`ecotone --help`": ["--help"],
            "`ecotone check`, paper size": ["check", str(paper)],
            "`ecotone run` again, paper size": ["run", str(paper), "--out", out],
            "`ecotone run` again, `simulated`": ["run", "simulated", "--out", out],
        }
        for title, arguments in commands.items():
            print(f"| {title} | {seconds(command_s(*arguments))} | |", flush=True)

    visits = [("Home", "", "")] + [
        (f"{PAGES[page].title}, {'paper size' if study == key else f'`{study}`'}", study, page)
        for study, pipeline in pipelines.items()
        for page in pages_of(pipeline.study)
    ]
    with chromium() as browser, serving(str(paper), "simulated") as address:
        tab = Tab(browser, address)
        for title, study, page in visits:
            first, later = page_s(tab, study, page)
            print(f"| {title} | {seconds(later)} | {seconds(first)} |", flush=True)
        drawer_s, search_s = drawer_and_search_s(tab, paper, key)
    print(f"| Plot drawer, paper size | {seconds(drawer_s)} | |")
    print(f"| Search among {PAPER.species:,} species | {seconds(search_s)} | |")
