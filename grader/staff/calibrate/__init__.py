"""Measures the targets that an honest solution can reach on a data folder."""
