"""A table in memory: its columns by kind, its target, and their encoding as numbers."""
