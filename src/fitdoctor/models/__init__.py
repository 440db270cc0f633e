"""The built-in estimators, and the families that fill sweeps with them."""
