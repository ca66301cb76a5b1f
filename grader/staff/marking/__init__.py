"""The marks that are made in the review app: where they are kept, what they add up to, and how they meet marks.csv."""
