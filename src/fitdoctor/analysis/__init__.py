"""Answers, each a pure function of sweeps."""
