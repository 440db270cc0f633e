"""The first run after installing: say why it is slow, and compile on a second core."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


def _has_kernels(cache: Path) -> bool:
    """Whether the cache holds any that were compiled since this package was installed."""
    installed = max(file.stat().st_mtime for file in Path(__file__).parent.glob("*.py"))
    return any(index.stat().st_mtime >= installed for index in cache.glob("*.nbi"))


class _FirstCompile(event.Listener):
    def __init__(self, with_helper: bool) -> None:
        self.with_helper, self.seen = with_helper, False
        self.helper: subprocess.Popen[bytes] | None = None

    def on_start(self, compiling: event.Event) -> None:
        kernel = compiling.data["dispatcher"]
        if self.seen or not kernel.py_func.__module__.startswith("fitdoctor."):  # a user's model may use numba too
            return
        self.seen = True
        if (cache := kernel.stats.cache_path) is None:
            _tell("Compiling, as every run must until NUMBA_CACHE_DIR names a writable folder.")
        elif not _has_kernels(Path(cache)):
            _tell("Compiling for this machine, once for each kind of model. That can take half a minute.")
            # numba compiles one function at a time, so only another process can help.
            if self.with_helper:
                self.helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL)

    def on_end(self, _: event.Event) -> None:
        pass


def _tell(message: str) -> None:
    print(f"fitdoctor: {message}", file=sys.stderr)


@contextmanager
def minding_first_run(with_helper: bool) -> Iterator[None]:
    """Acts when a kernel must be compiled and the cache is empty. Later kinds of model compile in silence."""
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
