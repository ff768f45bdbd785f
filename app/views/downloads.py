"""Saving what a page shows. Figures and tables offer themselves; see `downloads.js`."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import panel as pn
import param
from panel.custom import JSComponent

from analysis.export import table_as_csv
from app.assets import asset
from app.outbox import Offer, Writer
from app.views.parts import html
from app.visitor import Visitor


class Saver(JSComponent):
    """Unseen, and once in a browser page: it saves every figure, table and offered file."""

    study = param.String(doc="The study's key, which begins each file's name.")
    source = param.String(doc="The study's title, which saved images carry.")
    simulated = param.Boolean()

    _esm = asset("downloads.js") + "export function render({model}) { offerDownloads(model) }"

    def __init__(self, visitor: Visitor) -> None:
        super().__init__(margin=0)
        self._visitor = visitor
        self._follow()
        visitor.param.watch(lambda event: self._follow(), "study")

    def _follow(self) -> None:
        entry = self._visitor.library.entries.get(self._visitor.study)
        self.param.update(
            study=self._visitor.study,
            source=entry.study.title if entry else "",
            simulated=bool(entry and entry.study.simulated),
        )


def download_links(files: Mapping[str, Writer], **options: Any) -> pn.pane.HTML:
    """A quiet link for each label. A click calls its writer, off the event loop, for the file."""
    offers = {label: Offer(write) for label, write in files.items()}
    links = (
        f'<button class="download" data-download="{offer.token}">↓ {escape(label)}</button>'
        for label, offer in offers.items()
    )
    defaults = {"sizing_mode": None, "align": "center"}
    pane = html(f'<div class="downloads">{"".join(links)}</div>', **defaults | options)
    vars(pane)["_offers"] = offers  # they last as long as the pane
    return pane


def csv_writer(stem: str, table: pd.DataFrame, simulated: bool) -> Writer:
    """For `download_links`."""

    def write(folder: Path) -> Path:
        path = folder / f"{stem}.csv"
        path.write_bytes(table_as_csv(table, simulated))
        return path

    return write
