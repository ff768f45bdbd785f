"""Presenting a study, and editing its story."""
