"""The dictionary assignment: from a description to the word that it describes."""
