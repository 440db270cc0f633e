import numpy as np
import pytest

import fitdoctor as fd


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Tests of messages and interrupts should not meet a first run's compiling."""
    x = np.random.default_rng(0).normal(size=(30, 2))
    for name in ("Boosting", "Kernel", "MLP"):
        getattr(fd, name + "Classifier")().fit(x, x[:, 0] > 0).predict(x)
    fd.LinearRegressor(alpha=0.1, l1_ratio=1).fit(x, x[:, 0])
