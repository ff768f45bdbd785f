"""The pages of a study. To add one, write a `Page` and list it in `PAGES`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

import panel as pn

from analysis.cache import Stage
from analysis.change.stages import has_years
from analysis.pipeline import Pipeline
from analysis.study import Study
from app.state import Library
from app.views.pending import Pending
from app.visitor import Visitor

# A browser learns of custom components only as it connects, so these cannot wait for their page.
import_module("app.views.biomes.class_panel")
import_module("app.views.start.drop")


@dataclass(frozen=True)
class Exhibit:
    """A page's live figure with its legend, fit to fill a slide, and its meaning in plain words.

    With `holds_drawer`, it shows what is in the drawer in its own way, so a slide leaves that shut.
    `terms` are plainer words for some in its titles and legends.
    """

    title: str
    content: Any
    sentence: str
    holds_drawer: bool = False
    terms: Mapping[str, str] = field(default_factory=dict)


class Page(pn.viewable.Viewer):
    """One visitor's view of one study. It is built once the stages that it `needs` are ready."""

    def __init__(self, visitor: Visitor, pipeline: Pipeline) -> None:
        super().__init__()
        self.visitor, self.pipeline = visitor, pipeline
        name = f"{type(self).__module__}:{type(self).__name__}"
        self.link = visitor.link(next(key for key in PAGES if PAGES[key].view == name))

    @staticmethod
    def needs(pipeline: Pipeline) -> list[Stage]:
        """The stages to have ready, in order. Slower extras go in a `Pending` on the page."""
        return []

    def exhibit_needs(self) -> Sequence[Callable[[], Any]]:
        """Work that the page has begun, and that `exhibits` must wait for."""
        return []

    def exhibits(self) -> dict[str, Exhibit]:
        """The figures that a story can show, the main one first. Saved stories hold their keys."""
        return {}


@dataclass(frozen=True)
class Listing:
    """A page's title, its class as `module:name`, and what a study must have to show it."""

    title: str
    view: str
    data: Callable[[Study], Any]

    def load(self) -> type[Page]:
        """Import the page only now, so that Home opens at once."""
        return resolve_name(self.view)


PAGES = {
    "biomes": Listing("Biomes", "app.views.biomes.page:BiomesPage", lambda study: study.biomes),
    "species": Listing(
        "Species",
        "app.views.species.page:SpeciesPage",
        lambda study: study.biomes and study.biomes.plots,
    ),
    "validation": Listing(
        "Validation", "app.views.validation.page:ValidationPage", lambda study: study.validation
    ),
    "biomass-models": Listing(
        "Biomass models",
        "app.views.biomass_models.page:BiomassModelsPage",
        lambda study: study.biomass and (study.biomass.samples or study.biomass.predictions),
    ),
    "biomass-maps": Listing(
        "Biomass maps",
        "app.views.biomass_maps.page:BiomassMapsPage",
        lambda study: study.biomass and (study.biomass.samples or study.biomass.scenes),
    ),
    "change": Listing("Change", "app.views.change.page:ChangePage", has_years),
}


def pages_of(study: Study) -> list[str]:
    """The keys of the pages that a study has data for."""
    return [key for key, listing in PAGES.items() if listing.data(study)]


def page_or_first(library: Library, study: str, page: str) -> str:
    """`page`, unless the study has no such page."""
    pages = pages_of(library.entries[study].study) if study in library.entries else [page]
    return page if page in pages else pages[0]


def current_page(visitor: Visitor) -> str:
    """The key of the page that a visitor is shown."""
    return page_or_first(visitor.library, visitor.study, visitor.page)


def open_page(
    visitor: Visitor, show: Callable[[Page], Any] = lambda page: page, *, compact: bool = False
) -> Pending:
    """Compute what the visitor's page needs, build it, and put `show(page)` in its place."""
    key = current_page(visitor)
    entry, link = visitor.library.entries[visitor.study], visitor.link(key)

    def prepare(pipeline: Pipeline, view: type[Page]) -> Pending:
        def build(*results: Any) -> Any:
            is_wanted = visitor.link(key) is link  # the visitor may have left the study meanwhile
            return show(view(visitor, pipeline)) if is_wanted else None

        return Pending(view.needs(pipeline), build, compact=compact)

    return Pending([entry.pipeline, PAGES[key].load], prepare, compact=compact)
