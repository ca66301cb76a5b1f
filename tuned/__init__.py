"""What --best adds: faster and better variants of the models in homework/, with their weights."""
