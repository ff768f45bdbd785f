"""What the reader of a table format is given."""

from dataclasses import dataclass
from pathlib import Path

from analysis.io.sampling import Sample

# A sample comes from many places, and text is far slower to read than Parquet.
SAMPLE_PLACES, TEXT_COST = 48, 8


@dataclass(frozen=True)
class TableFile:
    """One file of an input.

    Attributes
    ----------
    name : the file, as the study names it.
    sheet, encoding : see `TableSource`.
    sample, files : the sample to take, if any, and how many files share it. A reader may pass
        over both, and read the whole file.
    """

    path: Path
    name: str
    sheet: str | None
    encoding: str | None
    sample: Sample | None
    files: int
