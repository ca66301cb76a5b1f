"""Makes a Gradescope autograder, and is what runs inside it."""
