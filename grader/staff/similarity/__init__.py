"""Similar code and identical weights: leads for a person to follow, which never change a grade."""
