"""Coordinates in words."""


def place_text(lon: float, lat: float) -> str:
    """Such as "3.15° N, 12.85° E", to about ten metres."""
    return f"{round(abs(lat), 4)}° {'NS'[int(lat < 0)]}, {round(abs(lon), 4)}° {'EW'[int(lon < 0)]}"
