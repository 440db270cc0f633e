"""Checks on a table: leaks, copies, roles and odd values. None of them fits a model."""
