"""Makes training, validation and hidden test data."""
