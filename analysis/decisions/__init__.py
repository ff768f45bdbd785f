"""Answers for a chosen place: an area's figures, a transect, and where the boundary matters."""
