"""One real `ecotone serve` and one Chromium for the whole run."""

import pytest

from analysis.cache import compute
from analysis.pipeline import open_study
from tests.browser.driver import Tab, chromium, serving


@pytest.fixture(scope="session")
def server(shared_cache):
    """The dashboard's address. The island is computed first, so no test depends on another."""
    compute(open_study("simulated").stages())
    with serving() as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(server, browser):
    """`visit(study, page, **view)` opens a `Tab` as a new visitor, and waits for its finding.

    The test fails if any tab logged an error or asked for anything outside the server.
    """
    tabs = []

    def visit(study="", page="", *, wait=True, **view):
        tabs.append(Tab(browser, server))
        return tabs[-1].open(study, page, wait=wait, **view)

    yield visit
    for tab in tabs:
        tab.page.context.close()
    assert [problem for tab in tabs for problem in tab.problems] == []
