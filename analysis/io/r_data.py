"""R's data files."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.errors import InputError
from analysis.io.columns import listed

R_DATA = {".rds", ".rda", ".rdata"}


def read_r_frame(path: Path, name: str, chosen: str | None, encoding: str | None) -> pd.DataFrame:
    """The file's only data frame, or the chosen one."""
    import rdata

    read: Any = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
    try:
        with warnings.catch_warnings(action="ignore"):  # of classes that come as plain data
            content = read(path, default_encoding=encoding or "utf-8")
    except Exception as error:  # rdata has no error of its own
        raise InputError(f"{name}: not an R file that can be read; save it as CSV.") from error
    objects = content if isinstance(content, dict) else {path.stem: content}
    frames = {str(key): one for key, one in objects.items() if isinstance(one, pd.DataFrame)}
    if not frames:
        raise InputError(f"{name}: it holds no data frame.")
    if chosen not in frames and (chosen is not None or len(frames) > 1):
        raise InputError(f"{name}: set `sheet` to one of its data frames, {listed(frames)}.")
    return frames[chosen or next(iter(frames))].rename(columns=str).reset_index(drop=True)
