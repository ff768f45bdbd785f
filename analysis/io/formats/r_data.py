"""R's data files."""

import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.errors import InputError
from analysis.io.columns import listed
from analysis.io.formats.table_file import TableFile
from analysis.io.tables import Table


def read_r_data(file: TableFile) -> Iterator[Table]:
    """The file's only data frame, or the chosen one."""
    import rdata

    path, name, chosen = file.path, file.name, file.sheet
    read: Any = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
    try:
        with warnings.catch_warnings(action="ignore"):  # of classes that come as plain data
            content = read(path, default_encoding=file.encoding or "utf-8")
    except Exception as error:  # rdata has no error of its own
        raise InputError(f"{name}: not an R file that can be read; save it as CSV.") from error
    objects = content if isinstance(content, dict) else {path.stem: content}
    frames = {str(key): one for key, one in objects.items() if isinstance(one, pd.DataFrame)}
    if not frames:
        raise InputError(f"{name}: it holds no data frame.")
    if chosen not in frames and (chosen is not None or len(frames) > 1):
        raise InputError(f"{name}: set `sheet` to one of its data frames, {listed(frames)}.")
    frame = frames[chosen or next(iter(frames))].rename(columns=str)
    yield Table(name, frame.set_axis(range(1, len(frame) + 1)))
