"""Publishes a grades folder again."""
