"""Starting the dashboard, and using it with a real mouse. Benchmarks use this too."""

import re
import shutil
import socket
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

from analysis.spatial.mercator import project
from tests.browser.servers import running

COMPUTING_MS = 240_000  # a page's first visit computes its study
LIST_ROLES = ("menuitem", "option")
expect.set_options(timeout=20_000)

# Figures are canvases, so tests read Bokeh's models and views, found by the names they were given.
FINDERS = """
window.model = name => [...window.Bokeh?.documents?.[0]?.all_models ?? []]
    .findLast(one => one.name === name)
window.view = name => model(name) && Bokeh.index.find_one(model(name))
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(*studies):
    """Run `ecotone serve` on a free port, and yield its address."""
    with running(*studies, "--port", free_port()) as (_, address):
        yield address


@contextmanager
def chromium():
    """The Chromium on PATH, else Playwright's own."""
    installed = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)


class Tab:
    """One visitor. `page` is Playwright's; `problems` lists console errors and outside requests."""

    def __init__(self, browser, server, size=(1440, 900)):
        self.server, self.problems = server, []
        context = browser.new_context(viewport={"width": size[0], "height": size[1]})
        context.add_init_script(FINDERS)
        context.route(re.compile(f"^(?!{re.escape(server)}/|blob:)"), self._refuse)
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("console", self._hear)
        self.drawer = self.page.locator(".drawer")

    def _refuse(self, route):
        self.problems.append(f"outside request: {route.request.url}")
        route.abort()

    def _hear(self, message):
        if message.type == "error":
            self.problems.append(f"{message.text} ({message.location['url']})")

    def open(self, study="", page="", *, wait=True, **view):
        query = urlencode({"study": study, "page": page} | view) if study else ""
        self.page.goto(f"{self.server}/?{query}")
        if wait:
            self.finding()
        return self

    def finding(self):
        """Wait for the page and return its opening sentence; fail on a message in its place."""
        shown = self.page.locator("h1:visible, .message[role=alert]:visible").first
        shown.wait_for(timeout=COMPUTING_MS)
        assert shown.evaluate("element => element.tagName") == "H1", shown.inner_text()
        return shown.inner_text()

    def choose(self, item):
        """Choose an item of the header's menu."""
        self.page.get_by_role("button", name="More").click()
        self.page.get_by_role("menuitem", name=item).click()

    def view(self):
        """What the address holds."""
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def until(self, expression, argument=None):
        """Wait for JavaScript to be truthy. It may call `model(name)` and `view(name)`."""
        return self.page.wait_for_function(expression, arg=argument).json_value()

    def pick(self, name):
        """Click an entry of an open list, whose role depends on panel-material-ui's version."""
        old, new = (self.page.get_by_role(role, name=name, exact=True) for role in LIST_ROLES)
        old.or_(new).click()

    def click_row(self, row, outcome):
        """Click a table's row until `outcome` shows: one that is being replaced takes no click."""
        for _ in range(4):
            row.click()
            with suppress(AssertionError):
                expect(outcome).to_be_visible(timeout=5000)
                return
        expect(outcome).to_be_visible()

    def figure(self, name):
        """Wait until a figure is drawn, and scroll to it."""
        self.until("name => view(name)?.has_finished() && view(name).frame.bbox.width > 1", name)
        self.page.evaluate("name => view(name).el.scrollIntoView({block: 'nearest'})", name)

    def ranges(self, name):
        """A figure's [x start, x end, y start, y end]."""
        ends = "n => [model(n).x_range, model(n).y_range].flatMap(r => [r.start, r.end])"
        return self.page.evaluate(ends, name)

    def position(self, name, x, y):
        """The mouse position of a figure's data coordinates."""
        self.figure(name)
        locate = """([name, x, y]) => {
            const {frame, canvas_view} = view(name), box = canvas_view.el.getBoundingClientRect()
            return [box.left + frame.x_scale.compute(x), box.top + frame.y_scale.compute(y)]
        }"""
        return self.page.evaluate(locate, [name, x, y])

    def map_position(self, name, lon, lat):
        """The mouse position of a place on a map."""
        return self.position(name, *map(float, project(lon, lat)))

    def drag(self, *positions, steps=5):
        """Press at the first position, move through the others and let go."""
        self.page.mouse.move(*positions[0])
        self.page.mouse.down()
        for position in positions[1:]:
            self.page.mouse.move(*position, steps=steps)
        self.page.mouse.up()

    def image(self, name):
        """Wait until a map's image fits its view, and return the metres that a pixel spans."""
        fitted = """name => {
            const plot = model(name), {x, dw, image} = model(`${name}-image`)?.data ?? {x: []}
            return x[0] === plot?.x_range.start && image?.[0].shape[0] === plot?.inner_height
                && dw[0] / image[0].shape[1]
        }"""
        self.figure(name)
        return self.until(fitted, name)

    def slider_handle(self, name, percent):
        """The mouse position of a percentage on a class's slider."""
        box = self.page.get_by_label(f"{name}, lowest probability").bounding_box()
        radius = box["height"] / 2
        return box["x"] + radius + (box["width"] - 2 * radius) * percent / 100, box["y"] + radius
