"""--explain: finds the faulty line by trying small edits, and writes a failing call as a script."""
