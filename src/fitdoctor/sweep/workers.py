"""The one place that hands work to joblib, and shows its progress."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache, partial
from numbers import Integral
from threading import Event
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from fitdoctor.errors import InputError
from fitdoctor.solvers.interrupts import stop_signal
from fitdoctor.sweep.cluster import Courier

Result = TypeVar("Result")

# Worker processes take about this long to start, so shorter work stays in the calling process.
PROCESS_START_SECONDS = 2.0
PROGRESS_DELAY_SECONDS = 0.5


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Finding the pools is slow, and only an import can add one."""
    return ThreadpoolController()


def single_threaded() -> AbstractContextManager[Any]:
    """One BLAS and OpenMP thread: the cores go to blocks, and results cannot depend on their number."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


def _run_in_worker(job: Callable[[], Result], stop: Event | None, config: dict[str, Any]) -> Result:
    """`config` is the caller's scikit-learn configuration, which no other thread or process inherits."""
    token = stop_signal.set(stop)
    try:
        with single_threaded(), config_context(**config):
            return job()
    finally:
        stop_signal.reset(token)


class Workers:
    """Runs jobs on the cores and returns their results in order."""

    def __init__(self, n_jobs: int | None = -1) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"The number of jobs cannot be {n_jobs!r}. Give a count, or -1 for all cores.")
        self.cores: int = effective_n_jobs(n_jobs)
        self._started = time.monotonic()
        self._processes_started = False
        backend = get_active_backend()[0]
        self._courier = Courier(backend.client) if hasattr(backend, "client") else None

    def run(
        self, jobs: Sequence[Callable[[], Result]], label: str, *, releases_gil: bool, local: bool = False
    ) -> Iterator[Result]:
        """`local` jobs are closures over this process's state, and run on its threads whatever the backend."""
        with single_threaded(), ExitStack() as stack:
            advance = self._progress(label, len(jobs), stack)
            for result in self._results(jobs, releases_gil, local):
                advance(1)
                yield result

    def _results(self, jobs: Sequence[Callable[[], Result]], releases_gil: bool, local: bool) -> Iterator[Result]:
        if self._courier is not None and not local:
            yield from self._courier.run([partial(_run_in_worker, job, None, get_config()) for job in jobs])
            return
        started = time.monotonic()
        for done, job in enumerate(jobs):
            left = len(jobs) - done
            long_work = done > 0 and (time.monotonic() - started) / done * left > 2 * PROCESS_START_SECONDS
            if min(self.cores, left) > 1 and (releases_gil or self._processes_started or long_work):
                yield from self._in_parallel(jobs[done:], releases_gil, local)
                return
            yield job()

    def _in_parallel(self, jobs: Sequence[Callable[[], Result]], releases_gil: bool, local: bool) -> Iterator[Result]:
        self._processes_started |= not releases_gil
        options = {"backend": "threading"} if local else {"prefer": "threads" if releases_gil else "processes"}
        # joblib ends processes when it is interrupted, but threads have to be asked.
        on_threads = local or getattr(get_active_backend(**options)[0], "uses_threads", False)
        stop = Event() if on_threads else None
        config = get_config()  # here, since joblib draws later jobs on a thread of its own
        parallel = Parallel(min(self.cores, cpu_count()) if local else self.cores, return_as="generator", **options)
        try:
            yield from parallel(delayed(_run_in_worker)(job, stop, config) for job in jobs)
        finally:
            if stop is not None:
                stop.set()

    def _progress(self, label: str, total: int, stack: ExitStack) -> Callable[[int], None]:
        """A function that counts finished jobs. The bar appears on a terminal, once the work has proved long."""
        if sys.stderr is None or not sys.stderr.isatty():
            return lambda _: None
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        task = bar.add_task(label, total=total)

        def advance(done: int) -> None:
            bar.advance(task, done)
            if not bar.live.is_started and time.monotonic() - self._started > PROGRESS_DELAY_SECONDS:
                stack.enter_context(bar)

        advance(0)
        return advance
