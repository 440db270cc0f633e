"""The built-in families, and what it takes to fit any other estimator."""

# Each registers its families.
from fitdoctor.models import blend, boosting, linear_family, log_linear, network, smooth  # noqa: F401
