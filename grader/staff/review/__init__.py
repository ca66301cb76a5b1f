"""The review app: a local web app in which staff read, mark and regrade what `batch` has graded."""
