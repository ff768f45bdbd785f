"""Choosing a study, or making one from one's own files."""
