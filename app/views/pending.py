"""Content that must be computed first."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any, ClassVar

import panel as pn
import panel_material_ui as pmui
import param
from panel.custom import JSComponent

from analysis.cache import NotComputed, Stage
from analysis.progress import Cancelled
from app import access
from app.assets import asset
from app.state import Job
from app.views.parts import column, message, note, row

GLANCE_S = 0.03  # results that are in memory appear without a flash of the progress bar
POLL_MS = 50


class ProgressBar(JSComponent):
    """A step's title, its progress and a Cancel button."""

    title = param.String()
    percent = param.Integer(0, doc="0 where it is not known.")

    _esm = asset("progress.js")
    _stylesheets: ClassVar = [asset("parts.css")]

    def __init__(self, shown: Callable[[], None], cancel: Callable[[], None]) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0)
        self._actions = {"shown": shown, "cancel": cancel}

    def _handle_msg(self, message: str) -> None:
        self._actions[message]()
        self._actions["shown"] = lambda: None  # a bar that is laid out again says so again


class Pending(pn.viewable.Viewer):
    """A progress bar with Cancel, then `show(*results)`, or what went wrong, in the same place.

    `steps` are stages, or functions without arguments. They run in turn off the event loop, and
    report through `analysis.progress`. `show` runs on the loop, where it may change any figure.
    For a read-only visitor they may read stages, but compute none.
    Without a server, as in a unit test, the constructor waits for it all.
    """

    def __init__(
        self,
        steps: Sequence[Stage | Callable[[], Any]],
        show: Callable[..., Any],
        *,
        compact: bool = False,
    ) -> None:
        super().__init__()
        self._steps = [step.result if isinstance(step, Stage) else step for step in steps]
        self._show, self._compact = show, compact
        self._results: list[Any] = []
        self._document: Any = pn.state.curdoc
        self._job: Job | None = None
        self._bar: ProgressBar | None = None
        self._withdrawn = False
        self.layout = column()
        self._advance()

    def __panel__(self) -> pn.Column:
        return self.layout

    def cancel(self) -> None:
        """Stop waiting, and stop the running step unless another open tab waits for it."""
        if self._job:
            self._job.waiting -= {self._document}
            self._withdrawn = any(map(_is_open, self._job.waiting))
            if not self._withdrawn:
                self._job.cancel()

    def _advance(self) -> None:
        if self._withdrawn:
            content = self._cancelled()
        elif (job := self._run_steps()) and not job.failed:
            self._await(job)
            return
        else:
            content = self._content(job)
        self._job, self._bar, self._withdrawn = None, None, False
        self.layout.objects = [] if content is None else [content]

    def _run_steps(self) -> Job | None:
        """Returns the job that is running or has failed; None once every step is done."""
        served = self._document is not None and self._document.session_context is not None
        while len(self._results) < len(self._steps):
            if self._job is None:
                self._job = Job.start(self._steps[len(self._results)])
                if served:
                    self._job.waiting.add(self._document)
                wait([self._job.outcome], GLANCE_S if served else None)
            if not self._job.outcome.done() or self._job.failed:
                return self._job
            self._results.append(self._job.outcome.result())
            self._job = None
        return None

    def _content(self, failed: Job | None) -> Any:
        try:
            return failed.outcome.result() if failed else self._show(*self._results)
        except Cancelled:
            return self._cancelled()
        except (NotComputed, access.ReadOnly) as error:
            return self._placed((note if self._compact else message)(access.explain(error)))
        except Exception as error:
            return self._stopped(message(access.explain(error)), "Try again")

    def _cancelled(self) -> pn.Row:
        return self._stopped(note("Cancelled."), "Resume")

    def _await(self, job: Job) -> None:
        if self._bar:
            self._document.add_timeout_callback(self._advance, POLL_MS)
        else:
            # Go on only once the browser shows the bar: Bokeh misses changes to a layout that it
            # is still building.
            self._bar = ProgressBar(shown=self._advance, cancel=self.cancel)
            self.layout.objects = [self._placed(self._bar)]
        self._bar.param.update(title=job.title, percent=round(100 * (job.fraction or 0)))

    def _stopped(self, reason: pn.pane.HTML, action: str) -> pn.Row:
        again = pmui.Button(label=action, variant="text", align="center", margin=0)
        again.on_click(lambda event: self._advance())
        reason.align = "center"
        return self._placed(reason, again)

    def _placed(self, *content: Any) -> pn.Row:
        if self._compact:
            return row(*content)
        return row(*content, styles={"width": "min(620px, 100%)", "margin": "18vh auto"})


def awaited(stages: Sequence[Stage], show: Callable[..., pn.Column]) -> pn.Column:
    """A `Pending` that fills a slide. What is ready is there at once, for the story to enlarge."""
    if all(stage.is_cached() for stage in stages):
        return show(*(stage.result() for stage in stages))
    layout = Pending([*stages], show).layout
    layout.sizing_mode = "stretch_both"
    return layout


def _is_open(document: Any) -> bool:
    """A closed or reloaded tab's document lives on for a while."""
    session = document.session_context and document.session_context.session
    return bool(session and session.connection_count)
