"""Reading, auditing and encoding tables."""
