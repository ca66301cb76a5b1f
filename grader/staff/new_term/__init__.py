"""Starts the next term of a course."""
