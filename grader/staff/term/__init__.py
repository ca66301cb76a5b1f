"""Joins a term's grades."""
