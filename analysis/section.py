"""What the pipeline asks of each section of a study."""

from pathlib import Path
from typing import Protocol

import pandas as pd

from analysis.cache import Stage


class Section(Protocol):
    """The cached stages of one subject, such as `[biomes]` or change. Planning them is free."""

    def stages(self) -> list[Stage]:
        """Every stage, in the order in which they run."""

    def findings(self) -> list[str]:
        """The main results, one plain sentence each."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """Tidy tables by file stem."""

    def dropped(self) -> pd.DataFrame:
        """The input that was left out; see `analysis.io.dropped`."""

    def write_maps(self, folder: Path) -> None:
        """Write GeoTIFF or GeoParquet maps into `folder`."""
