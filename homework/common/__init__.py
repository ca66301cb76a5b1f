"""What every training run shares. Graded code imports only `checkpoint`, `errors` and `files`."""
