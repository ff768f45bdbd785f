"""A commented study file for some inputs."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomlkit

from analysis.biomass.layers import PRODUCT_OF_LAYER
from analysis.errors import InputError
from analysis.examples.catalogue import describe_example
from analysis.start.roles import ROLES
from analysis.start.survey import Input
from analysis.study import STUDY_FILE, Study

MOST_SCENE_CELLS = 2048**2  # a larger raster is mapped only when the user asks
MOST_LABEL_LETTERS = 22
OPENING = [
    "# An Ecotone study. Paths are relative to this file, and * matches many.",
    '# An input takes options as { path = "...", option = ... }.',
    "# `ecotone check` reports on it, and `ecotone serve` or `ecotone run` computes it.",
]


@dataclass
class Draft:
    """A study file's text.

    Attributes
    ----------
    used : the inputs that it names.
    unused : each other input, with the reason.
    lacking : what must be added before each section that was commented out can run.
    """

    lines: list[str] = field(default_factory=list)
    used: list[Input] = field(default_factory=list)
    unused: list[tuple[Input, str]] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def add(self, section: str, lines: list[str], inputs: list[Input], lacks: str = "") -> None:
        """Add a section; as comments, if it `lacks` something."""
        lines = [f"[{section}]", *lines]
        if lacks and inputs:
            self.lacking.append(lacks)
            self.unused += [(one, "it needs another input") for one in inputs]
            self.lines += ["", f"# {lacks}", *(f"# {line.removeprefix('# ')}" for line in lines)]
        elif inputs:
            self.used += [one for one in inputs if one not in self.used]
            self.lines += ["", *lines]

    def save(self, folder: Path) -> Path:
        """Write the study into `folder`, unless one is there."""
        try:
            with (folder / STUDY_FILE).open("x", encoding="utf-8") as stream:
                stream.write(self.text)
        except FileExistsError as error:
            raise already_there(folder) from error
        return folder / STUDY_FILE


def already_there(folder: Path) -> InputError:
    """The error for a folder that has a study."""
    return InputError(f"{folder / STUDY_FILE} exists; move it away to have a new one written.")


def draft_study(inputs: list[Input], title: str, base: str = "", folds: int | None = None) -> Draft:
    """The study that uses the most of `inputs`, on top of the example `base` if one is named."""
    example = describe_example(base) if base else Study(title="")
    draft = Draft([*OPENING, "format = 1", f"title = {_toml(title)}"])
    if base:
        note = f"Any notes that follow are about the data of the example “{example.title}”."
        draft.lines += [f"base = {_toml(base)}", f"notes = {_toml([note])}"]
    by_role = {role: _best_first([one for one in inputs if one.role == role]) for role in ROLES}
    _add_biomes(draft, by_role, example, folds)
    _add_biomass(draft, by_role)
    _add_validation(draft, by_role, example)

    description = _describe(draft) + (f", added to “{example.title}”." if base else ".")
    draft.lines[len(OPENING) + 2 : 0] = [f"description = {_toml(description)}"] * bool(draft.used)
    draft.unused = [(one, reason) for one, reason in draft.unused if one not in draft.used]
    placed = [*draft.used, *(one for one, _ in draft.unused)]
    left = [
        (one, f"{by_role[one.role][0].name} has that role" if one.role else one.identity.reason)
        for one in inputs
        if one not in placed
    ]
    draft.unused += left
    comments = [f"#   {one.name}: {reason or 'it has no role'}." for one, reason in left]
    draft.lines += ["", "# Not used:"] * bool(left) + [*map(_printable, comments)]
    return draft


def _describe(draft: Draft) -> str:
    """What the study does. It is the subtitle of its slides and of its report."""
    tested = ", tested on species plots" * any(one.role == "plots" for one in draft.used)
    subjects = {
        "[biomes]": f"Continuous biomes from satellite embeddings{tested}",
        "[biomass]": "Biomass models, tested on held-out places",
        "[validation]": "Biomass maps against field measurements",
    }
    return ". ".join(subject for section, subject in subjects.items() if section in draft.lines)


def _best_first(inputs: list[Input]) -> list[Input]:
    def rank(one: Input) -> tuple[Any, ...]:
        chosen = one.role != one.identity.role
        return chosen, one.identity.sureness, one.identity.year or 0, one.files[0].stat().st_mtime

    return sorted(inputs, key=rank, reverse=True)


def _add_biomes(
    draft: Draft, by_role: dict[str, list[Input]], example: Study, folds: int | None
) -> None:
    chosen = {role: by_role[role][0] for role in ("embeddings", "map", "plots") if by_role[role]}
    lines = [line for role, one in chosen.items() for line in _entry(role, one)]
    lines += [f"scoring.folds = {folds}"] if folds and "plots" in chosen else []
    needs = {"embeddings": "embeddings", "map": "a class map"}
    missing = [need for role, need in needs.items() if role not in chosen and not example.biomes]
    if list(chosen) != ["embeddings"] or not by_role["samples"]:
        lacks = f"A biome map needs {' and '.join(missing)} as well." if missing else ""
        draft.add("biomes", lines, list(chosen.values()), lacks)


def _add_biomass(draft: Draft, by_role: dict[str, list[Input]]) -> None:
    if not by_role["samples"]:
        return
    samples = by_role["samples"][0]
    lines = _entry("samples", samples)
    rasters = [one for one in by_role["embeddings"] if one.identity.is_raster]
    if samples.identity.has_vectors or "features" in samples.options:
        draft.add("biomass", lines, [samples])
        return
    if not rasters:
        lacks = "Biomass samples need embeddings, as a raster or as columns of their own."
        draft.add("biomass", lines, [samples], lacks)
        return

    newest = rasters[0]
    years = {one.identity.year: one for one in rasters[::-1] if _same_product(one, newest)}
    layers = {product: name for name, product in PRODUCT_OF_LAYER.items()}
    layer = layers.get(newest.identity.product or "", "embedding")
    entries = [_layer(one, year if len(years) > 1 else None) for year, one in years.items()]
    lines += [f"layers.{layer} = {_toml(entries if entries[1:] else entries[0])}"]
    lines += ['# heads = ["lp", "mlp", "fcn_film"]  # the last reads patches, and is slower']
    if 0 < newest.identity.cells <= MOST_SCENE_CELLS:
        first = newest.files[0].relative_to(newest.folder)
        scene = {"name": first.stem, "layers": {layer: first.as_posix()}}
        lines += ["# Areas to map.", f"scenes = {_toml([scene])}"]
    draft.add("biomass", lines, [samples, *years.values()])


def _same_product(one: Input, other: Input) -> bool:
    return replace(one.identity, year=None) == replace(other.identity, year=None)


def _layer(one: Input, year: int | None) -> Any:
    options = {key: one.options[key] for key in ("variable", "year") if key in one.options}
    return _value(one, ({"year": year} if year else {}) | options)


def _add_validation(draft: Draft, by_role: dict[str, list[Input]], example: Study) -> None:
    references, maps = by_role["reference"][:1], by_role["agb_map"]
    lines = [line for one in references for line in _entry("reference", one)]
    labels: list[str] = []
    for one in maps:
        path = Path(one.path[0])
        label = path.stem.strip("*_- ") or path.parts[0].strip("*") or "Own map"
        label = label[:MOST_LABEL_LETTERS] + "…" * (len(label) > MOST_LABEL_LETTERS)
        labels.append(f"{label} ({len(labels) + 1})" if label in labels else label)
        lines += _entry(f"maps.own_{len(labels)}", one, label=labels[-1])
    lacks = ""
    if not maps and example.biomass and example.biomass.samples:
        model = {"head": example.biomass.heads[-1], "label": "The example's model"}
        lines.append(f"maps.model = {_toml(model)}")
    elif not maps:
        lacks = "Reference biomass needs a biomass map to test."
    elif not (references or example.validation):
        lacks = "A biomass map needs reference biomass: add plots, or start from an example."
    draft.add("validation", lines, [*references, *maps], lacks)


def _entry(key: str, one: Input, **defaults: Any) -> list[str]:
    one.source()  # refuses a role or an option that does not fit
    return [f"# {ROLES[one.role].hint}", f"{key} = {_toml(_value(one, defaults | one.options))}"]


def _value(one: Input, options: dict[str, Any]) -> Any:
    path = one.path if one.path[1:] else one.path[0]
    return {"path": path} | options if options else path


def _toml(value: Any) -> str:
    """Any value on one line."""
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(key).as_string()} = {_toml(one)}" for key, one in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return tomlkit.item(value).as_string()


def _printable(line: str) -> str:
    return "".join(character if character.isprintable() else " " for character in line)
