"""The spreadsheets that an instructor brings and takes away: Canvas's gradebook, marks, times and extensions."""
