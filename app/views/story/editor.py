"""Changing a study's story, in the drawer."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import panel as pn
import panel_material_ui as pmui
import param
from panel.custom import JSComponent

from analysis.errors import InputError
from app.assets import asset
from app.story import (
    LONGEST_CAPTION,
    LONGEST_TITLE,
    MOST_STEPS,
    SavedElsewhere,
    Step,
    Story,
    story_path,
)
from app.views.pages import Exhibit, current_page
from app.views.parts import column, message, note, row
from app.views.story.default import default_story
from app.views.story.slide import STYLESHEETS, with_exhibits
from app.visitor import Visitor

FIELD: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": (6, 0, 0, 0)}


class StepList(JSComponent):
    """A row for each step, with buttons that call `act(action, index)`."""

    steps = param.List(doc="Each step's title and caption.")

    _esm = asset("story_steps.js")
    _stylesheets: ClassVar = STYLESHEETS

    def __init__(self, act: Callable[[str, int], None]) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0)
        self._act = act

    def _handle_msg(self, message: dict[str, Any]) -> None:
        if 0 <= message["index"] < len(self.steps):
            self._act(message["action"], message["index"])


class StoryEditor(param.Parameterized):
    """A tab's stories. Changes last as long as the tab, and are presented, saved or not."""

    unsaved = param.Boolean(False, doc="Whether closing the tab would lose a change.")

    def __init__(self, visitor: Visitor) -> None:
        super().__init__()
        self._visitor = visitor
        self._stories: dict[str, Story] = {}

    def story(self) -> Story:
        """The present study's story: this tab's changed copy, or else the saved one."""
        key = self._visitor.study
        if key not in self._stories or not self._stories[key].is_unsaved:
            entry = self._visitor.library.entries[key]
            self._stories[key] = Story(story_path(entry.source), default_story(entry.study))
        return self._stories[key]

    def open(self) -> None:
        """List the steps."""
        self._list(self.story())

    def add_view(self) -> None:
        """Offer the figures of the page, as it is now, for a new step before the closing one."""
        story, page = self.story(), current_page(self._visitor)
        if len(story.steps) >= MOST_STEPS:
            self._list(story, InputError(f"A story holds at most {MOST_STEPS} steps."))
            return
        place = len(story.steps) - (story.steps[-1].exhibit == "limits")
        blank = Step(page=page, exhibit="", title="", view=self._visitor.link(page).view)
        self._ask("Add this view to the story", story, blank, slice(place, place))

    def _ask(self, title: str, story: Story, step: Step, place: slice) -> None:
        def done(changed: Step | None) -> None:
            if changed:
                story.steps[place] = [changed]
            self._list(story)

        aside = self._visitor.aside(step.page, step.view)
        form = with_exhibits(aside, partial(_step_form, step, done), compact=True)
        self._visitor.open_drawer(title, form)

    def _list(self, story: Story, problem: InputError | None = None) -> None:
        def act(action: str, index: int) -> None:
            if action == "play":
                self._visitor.step = index + 1
            elif action == "edit":
                place = slice(index, index + 1)
                self._ask(f"Step {index + 1}", story, story.steps[index], place)
            elif action != "delete" or len(story.steps) > 1:
                step = story.steps.pop(index)
                if action != "delete":
                    story.steps.insert(max(0, index - 1) if action == "up" else index + 1, step)
                update()

        def save(overrule: bool = False) -> None:
            try:
                if not self._visitor.may_change:
                    raise InputError("You may present this story, but not save it.")
                story.save(overrule=overrule)
            except InputError as error:
                update(error)
            else:
                update()

        def discard() -> None:
            del self._stories[self._visitor.study]
            self.open()

        def restore() -> None:
            story.steps = list(story.default)
            update()

        def update(problem: InputError | None = None) -> None:
            self._stories[self._visitor.study] = story  # presenting may have read a fresh copy
            steps.steps = [[step.title, step.caption] for step in story.steps]
            text = str(problem or story.problem)
            state = "Not saved yet." if story.is_unsaved else "Saved."
            if story.steps == story.default and not story.is_unsaved:
                state = "This is the default story."
            status.object = (message(text) if text else note(state)).object
            saving.disabled = discarding.disabled = not story.is_unsaved
            restoring.disabled = story.steps == story.default
            overruling.visible = isinstance(problem, SavedElsewhere)
            self.unsaved = any(one.is_unsaved for one in self._stories.values())

        steps, status = StepList(act), note("")
        saving = _button("Save", save, "contained")
        discarding = _button("Discard changes", discard)
        restoring = _button("Return to the default", restore)
        overruling = _button("Replace it with mine", partial(save, overrule=True), "outlined")
        update(problem)
        buttons = row(saving, discarding, restoring, gap="8px")
        self._visitor.open_drawer("Story", column(buttons, status, overruling, steps, gap="10px"))


def _step_form(
    step: Step, done: Callable[[Step | None], None], exhibits: dict[str, Exhibit]
) -> pn.Column:
    """The choice of figure, title and caption, for a new step or an old one."""
    cancel = _button("Cancel", partial(done, None))
    if not exhibits:
        return column(message("This study has no figure here that a story can show."), cancel)
    first = step.exhibit if step.exhibit in exhibits else next(iter(exhibits))
    titles = {exhibit.title: key for key, exhibit in exhibits.items()}
    figure = pmui.Select(label="Figure", options=titles, value=first, **FIELD)
    title = pmui.TextInput(label="Title", max_length=LONGEST_TITLE, **FIELD)
    caption = pmui.TextAreaInput(label="Caption", max_length=LONGEST_CAPTION, rows=5, **FIELD)

    def suggest(key: str, own_title: str = "", own_caption: str = "") -> None:
        title.value = own_title or exhibits[key].title
        caption.value = own_caption or exhibits[key].sentence

    def accept() -> None:
        exhibit, typed = exhibits[figure.value], " ".join((caption.value_input or "").split())
        changes = {
            "exhibit": figure.value,
            "title": ((title.value_input or "").strip() or exhibit.title)[:LONGEST_TITLE],
            "caption": "" if typed == exhibit.sentence else typed[:LONGEST_CAPTION],
        }
        done(step.model_copy(update=changes))

    suggest(first, step.title, step.caption)
    figure.param.watch(lambda event: suggest(event.new), "value")
    return column(
        figure,
        title,
        caption,
        note("A caption that you leave as it is, or empty, follows the results when they change."),
        row(_button("Done" if step.exhibit else "Add", accept, "contained"), cancel, gap="8px"),
        gap="12px",
    )


def _button(label: str, action: Callable[[], None], variant: str = "text") -> pmui.Button:
    return pmui.Button(label=label, variant=variant, margin=0, on_click=lambda event: action())
