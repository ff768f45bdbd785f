"""Coordinates in words."""


def place_text(lon: float, lat: float) -> str:
    """Such as "3.15° N, 12.85° E", to about ten metres."""
    return f"{round(abs(lat), 4)}° {'NS'[int(lat < 0)]}, {round(abs(lon), 4)}° {'EW'[int(lon < 0)]}"


def km_text(distance_km: float) -> str:
    """A distance without its unit: whole kilometres from ten on, and at finest to ten metres."""
    if distance_km >= 10:
        return f"{distance_km:,.0f}"
    return f"{round(distance_km, 1 if distance_km >= 1 else 2):g}"
