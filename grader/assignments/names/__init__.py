"""The names assignment: a classifier of surnames."""
