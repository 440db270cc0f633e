"""The public functions, a file each, with their results."""
