"""A model's `Trust` as a file beside it, so that the model can be shared without its samples.

docs/trust.md specifies the file.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from analysis.biomass.trust.applicability import Applicability
from analysis.biomass.trust.assessment import Trust
from analysis.biomass.trust.intervals import Calibration, Intervals
from analysis.cache import Cache, Stage
from analysis.errors import InputError
from analysis.files import file_sha256
from analysis.io.source import Source
from analysis.io.tensor_files import reading_tensors, write_tensors

FORMAT = 1
APPLICABILITY, INTERVALS = ("centre", "factors", "reference"), ("knots", "below", "above")
REMEDY = "run `ecotone train` again with --trust"


def trust_path(model_path: Path) -> Path:
    """Where the trust file of a model lies."""
    return model_path.with_name(f"{model_path.name}.trust")


def save_trust(trust: Trust, model_path: Path) -> Path:
    """Write the trust file of the model that is saved at `model_path`, and return its path."""
    record = {"format": FORMAT, "model_sha256": file_sha256(model_path)}
    record["threshold"] = trust.applicability.threshold
    arrays = {name: getattr(trust.applicability, name) for name in APPLICABILITY}
    if calibration := trust.calibration:
        arrays |= {name: getattr(calibration.intervals, name) for name in INTERVALS}
        record |= {"coverage": calibration.coverage.to_dict("list"), "blocks": calibration.blocks}
    write_tensors(path := trust_path(model_path), "ecotone_trust", record, arrays)
    return path


def load_trust(model_path: Path) -> Trust:
    """Read a model's trust file, or say why it has none."""
    if not (path := trust_path(model_path)).is_file():
        raise InputError(
            f"{model_path.name} holds neither its training samples nor its held-out errors, and "
            f"{path.name} is not beside it: {REMEDY}."
        )
    with reading_tensors(path, "ecotone_trust", FORMAT, "a trust file") as (record, arrays):
        if record["model_sha256"] != file_sha256(model_path):
            raise InputError(f"{path.name} is of another model than {model_path.name}: {REMEDY}.")
        centre, factors, reference = (arrays[name] for name in APPLICABILITY)
        _require_shape((len(centre),), centre, factors)
        _require_shape((len(reference), len(centre)), reference)
        _require_shape((), np.array(record["threshold"]))
        calibration = None
        if "coverage" in record:
            knots, below, above = (arrays[name] for name in INTERVALS)
            _require_shape((len(knots),), knots, below, above)
            coverage = pd.DataFrame(record["coverage"])
            calibration = Calibration(Intervals(knots, below, above), coverage, record["blocks"])
        return Trust(Applicability(centre, factors, reference, record["threshold"]), calibration)


def plan_trust(cache: Cache, model_path: Path) -> Stage[Trust]:
    """`load_trust` as a stage, keyed by both files. It refuses at once what it could not load."""
    load_trust(model_path)
    model, beside = (Source(path=(str(path),)) for path in (model_path, trust_path(model_path)))
    return cache.stage("Reading the model's trust file", _read_trust, model=model, beside=beside)


def _read_trust(model: Source, beside: Source) -> Trust:
    return load_trust(model.files()[0])


def _require_shape(shape: tuple[int, ...], *arrays: np.ndarray) -> None:
    if not all(one.shape == shape and one.size and np.isfinite(one).all() for one in arrays):
        raise ValueError("an array is empty, of another shape, or not finite")
