"""What is asked of a publisher, and what each publisher's module provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.fetch.area import Area
from analysis.fetch.transfer import WORKSHOP, Job, fingerprint

SOURCE_COOPERATIVE = "https://s3.us-west-2.amazonaws.com/us-west-2.opendata.source.coop"


@dataclass(frozen=True)
class Request:
    """What to fetch from the address `root` into `folder`.

    Attributes
    ----------
    areas : by year.
    sampling : whether they are points whose vectors are wanted, not files that cover them.
    variant : one of the publisher's `variants`.
    """

    root: str
    folder: Path
    areas: dict[int, Area]
    sampling: bool = False
    variant: str = ""

    def vectors_path(self, *source: object) -> Path:
        """Where a job leaves the (points, width) vectors that it samples from `source`."""
        return self.folder / WORKSHOP / f"{fingerprint(*source)}.npy"


@dataclass(frozen=True)
class Publisher:
    """One product.

    Attributes
    ----------
    root : its host's public address.
    plan : the jobs that meet a request. It downloads only listings and headers.
    study_lines : how a study in the request's folder names the files.
    years : those that it is known to have; none if it is a single file.
    variants : forms that must not be mixed, the usual one first.
    columns, pattern : the names of a sampled vector's values, and a pattern that matches them.
    """

    name: str
    root: str
    plan: Callable[[Request], list[Job]]
    study_lines: Callable[[Request], str]
    credit: str
    years: str = ""
    variants: Sequence[str] = ("",)
    columns: Sequence[str] = ()
    pattern: str = ""


def embedding_lines(
    layer: str, folder: Callable[[Request, int], str], pattern: str
) -> Callable[[Request], str]:
    """The `study_lines` of a raster embedding that has a `folder` for each year."""

    def lines(request: Request) -> str:
        paths = {year: f"{folder(request, year)}/{pattern}" for year in request.areas}
        years = ", ".join(f'{{ path = "{path}", year = {year} }}' for year, path in paths.items())
        return (
            f'[biomes]\nembeddings = "{paths[max(paths)]}"\n'
            f"# or\n[biomass.layers]\n{layer} = [{years}]"
        )

    return lines
