"""`ecotone train` and `ecotone predict`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from analysis.biomass.heads.table import HEADS
from analysis.errors import InputError
from app.commands.terminal import DeviceOption, SchedulerOption, StudyArgument, progress_bars

commands = typer.Typer()


@commands.command()
def train(
    study: StudyArgument,
    head: Annotated[Literal[*HEADS], typer.Option(help="The kind of model.")],  # type: ignore[valid-type]
    out: Annotated[Path, typer.Option("--out", "-o", help="The model file to write.")],
    input_name: Annotated[
        str | None,
        typer.Option(
            "--input", help="One of the study's inputs or encoders; by default its first."
        ),
    ] = None,
    trust: Annotated[
        bool,
        typer.Option(
            "--trust",
            help="Also fit the folds, and write MODEL.trust for intervals and applicability.",
        ),
    ] = False,
    device: DeviceOption = "auto",
) -> None:
    """Fit a biomass model to all of a study's samples, and save it.

    An interrupted run resumes. For scores on held-out samples, use `ecotone run`.
    """
    from analysis.biomass.final_model import plan_final_model
    from analysis.biomass.findings import coverage_finding
    from analysis.biomass.results import model_title
    from analysis.biomass.trust.file import save_trust
    from analysis.biomass.trust.scenes import TOO_FEW
    from analysis.pipeline import open_study

    _check_replaceable(out)
    with progress_bars():
        pipeline = open_study(study, device=device)
        if not pipeline.study.biomass:
            raise InputError(f"{study}: there is no [biomass] section to train a model on.")
        settings = pipeline.study.biomass
        fit, limits = plan_final_model(settings, head, input_name, pipeline.cache, device)
        model = fit.result().model
    model.save(out)
    title = model_title(model.description.stack.name, head)
    typer.echo(f"Saved {title}, fitted to {model.description.trained_on.samples:,} samples: {out}")
    if (encoder := model.description.encoder) and encoder.path:
        typer.echo(f"To predict, put {Path(encoder.path).name} beside it or in ECOTONE_WEIGHTS.")
    if trust:
        with progress_bars():
            found = limits.result()
        typer.echo(coverage_finding(title, found.calibration) or TOO_FEW)
        typer.echo(f"Saved {save_trust(found, out)}, which holds inputs of the training samples.")


def _check_replaceable(out: Path) -> None:
    """A slip of the hand must not overwrite the study or its data."""
    from analysis.biomass.model import load_model

    if out.exists() and (out.is_dir() or out.stat().st_size):
        try:
            load_model(out)
        except InputError as error:
            raise InputError(f"{out} exists and is not a model: choose another name.") from error


@commands.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `ecotone train`.")],
    rasters: Annotated[
        list[str], typer.Argument(metavar="RASTER...", help="The embeddings: files or globs.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help="The GeoTIFF to write.")],
    layer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=PATH", help="A further layer of the model's input, such as dem."
        ),
    ] = None,
    trust: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A second GeoTIFF to write, of 90% intervals and the area of applicability.",
        ),
    ] = None,
    year: Annotated[int | None, typer.Option(help="The year to take from a Zarr store.")] = None,
    variable: Annotated[str | None, typer.Option(help="The array in Zarr or NetCDF.")] = None,
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"],
        typer.Option(help="auto takes bfloat16 where it is faster and stays accurate."),
    ] = "auto",
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
) -> None:
    """Map biomass. Band 1 is AGB in Mg/ha; band 2 is the ensemble's s.d., if there is one."""
    from analysis.biomass.inference import predict_to_file
    from analysis.biomass.trust.maps import predict_with_trust
    from analysis.cache import Cache
    from analysis.cluster import on_cluster
    from analysis.io.rasters import RasterSource

    paths: dict[str, list[str]] = {}
    for entry in layer or []:
        name, _, path = entry.partition("=")
        if not (name and path):
            raise InputError(f"--layer {entry}: write it as NAME=PATH, such as dem=dem.tif.")
        paths.setdefault(name, []).append(path)
    layers = {name: RasterSource(path=tuple(paths[name])) for name in paths}
    source = RasterSource(path=tuple(rasters), year=year, variable=variable)
    with progress_bars(), on_cluster(scheduler, Cache().results):
        if trust:
            written = predict_with_trust(model, source, out, trust, layers, device, precision)
        else:
            written = predict_to_file(model, source, out, layers, device, precision)
    for made in written:
        typer.echo(f"Wrote {made}")
