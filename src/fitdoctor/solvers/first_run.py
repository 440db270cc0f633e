"""The first run after installing: say why it is slow, and compile on a second core."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba.core import event

from fitdoctor.solvers.lasso import lasso
from fitdoctor.solvers.network import Network
from fitdoctor.solvers.network_training import Schedule, train
from fitdoctor.solvers.training_set import TrainingSet
from fitdoctor.solvers.trees import BoostedTrees


def compile_later_kernels() -> None:
    """Those that a diagnosis needs after its linear models, in that order. They go to the cache."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, 2)), rng.normal(size=20)
    BoostedTrees.fit(x, y, None, 2, 2, 0.1, rng)(x)
    train(Network.glorot([2, 2, 1], rng), (x.astype("f4"), y.astype("f4")), None, Schedule(0.0, 0.01, 1, 8), rng)
    lasso(TrainingSet.whole(x, y, 1), 1, np.array([0.1]), 1.0, True)


class _FirstCompile(event.Listener):
    def __init__(self, with_helper: bool) -> None:
        self.with_helper, self.seen = with_helper, False
        self.helper: subprocess.Popen[bytes] | None = None

    def on_start(self, _: Any) -> None:
        if not self.seen:
            self.seen = True
            print("fitdoctor: Compiling for this machine, once. That can take half a minute.", file=sys.stderr)
            # numba compiles one function at a time, so only another process can help.
            if self.with_helper:
                self.helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL)

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def minding_first_run(with_helper: bool) -> Iterator[None]:
    """Acts when the first kernel turns out not to be in the cache."""
    listener = _FirstCompile(with_helper)
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        if listener.helper is not None:
            listener.helper.kill()
            listener.helper.wait()


if __name__ == "__main__":
    compile_later_kernels()
