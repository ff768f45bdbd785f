"""The embedding products that are stored as integer codes: AlphaEarth and TESSERA."""

import re

import numpy as np

AEF, TESSERA = "AEF", "TESSERA"
AEF_NODATA = -128
AEF_CODES_ABOVE = 20  # the codes of a unit vector reach 45 or more; no standard score comes near


def recognise_product(bands: list[str] | tuple[str, ...]) -> str | None:
    """The embedding product that these band or column names belong to, if they tell."""
    if len(bands) == 64 and all(re.search(r"(^|_)A\d\d($|_)", band, re.I) for band in bands):
        return AEF
    if bands and all(band.lower().startswith("tessera") for band in bands):
        return TESSERA
    return None


def decode_aef(codes: np.ndarray) -> np.ndarray:
    """AlphaEarth's integers as float32, sign(q)·(q/127.5)², with NaN for −128."""
    levels = np.arange(256, dtype=np.uint8).view(np.int8) / 127.5
    table = (levels * np.abs(levels)).astype(np.float32)
    table[AEF_NODATA] = np.nan
    return table[np.ascontiguousarray(codes, np.int8).view(np.uint8)]


def decode_aef_floats(values: np.ndarray) -> np.ndarray:
    """Decoded values lie within ±1, so far larger ones are codes saved as floats, or fill."""
    if not (np.abs(values) > AEF_CODES_ABOVE).any():
        return values
    values = np.where((np.abs(values) < 128).all(axis=-1, keepdims=True), values, np.nan)
    coded = (np.abs(values) > AEF_CODES_ABOVE).any(axis=-1)
    values[coded] = decode_aef(values[coded].round())
    return values


def decode_tessera(codes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """TESSERA's (..., 128) integers times their (...) or (..., 128) scales, NaN where missing."""
    scales = np.where(np.isfinite(scales), scales, np.nan).astype(np.float32)
    return codes * (scales if scales.ndim == codes.ndim else scales[..., None])
