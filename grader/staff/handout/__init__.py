"""Makes the zip that students start from, out of the reference solution, and proves it."""
