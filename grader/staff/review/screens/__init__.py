"""One module for each screen, with the forms that it posts."""
