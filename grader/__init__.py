"""Grades the six assignments. The judge imports neither a submission nor torch."""
