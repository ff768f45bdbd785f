"""The model that `ecotone train` saves."""

from analysis.biomass.settings import BiomassSettings, EncoderSettings
from analysis.biomass.stages import BiomassStages
from analysis.biomass.training import Fit
from analysis.biomass.trust.assessment import Trust
from analysis.cache import Cache, Stage
from analysis.errors import InputError
from analysis.io.columns import listed


def plan_final_model(
    settings: BiomassSettings, head: str, features: str | None, cache: Cache, device: str
) -> tuple[Stage[Fit], Stage[Trust]]:
    """A fit to every sample that has this input, whatever others they lack, and its limits."""
    if head == "upernet":
        chosen: dict[str, tuple] = {"encoders": (_chosen_encoder(settings, features),)}
    elif features and features not in settings.input_names:
        raise InputError(
            f"The study has no input {features!r}, only {listed(settings.input_names)}."
        )
    else:
        inputs = (features,) if features else tuple(settings.input_names[:1])
        chosen = {"inputs": inputs, "encoders": ()}
    alone = settings.model_copy(update=chosen | {"heads": (head,), "scenes": ()})
    if alone.patch_head and alone.table_vectors:
        raise InputError(f"{head} needs patches, but the study's samples are single vectors.")
    return BiomassStages(alone, cache, device).fit_to_all(head)


def _chosen_encoder(settings: BiomassSettings, wanted: str | None) -> EncoderSettings:
    """The encoder of that label or, failing that, name; by default the first."""
    if not (encoders := settings.encoders):
        raise InputError("upernet needs a frozen encoder: list one under `encoders` in [biomass].")
    names = {one.name.casefold(): one for one in reversed(encoders)}
    names |= {one.label.casefold(): one for one in encoders}
    if wanted and wanted.casefold() not in names:
        labels = listed([one.label for one in encoders])
        raise InputError(f"The study has no encoder {wanted!r}, only {labels}.")
    return names[wanted.casefold()] if wanted else encoders[0]
