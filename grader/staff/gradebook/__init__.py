"""The spreadsheets that an instructor keeps: marks, groups, times and extensions."""
