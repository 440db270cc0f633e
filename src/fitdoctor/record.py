"""A diagnosis as typed data."""
