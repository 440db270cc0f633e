"""Running jobs on Dask, with each large array sent to each worker once."""

import io
import pickle
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config

from fitdoctor.errors import InputError

CONNECT_SECONDS = 8
MIN_SHARED_BYTES = 16_384

# On a worker: what it has been sent, by name.
_received: dict[str, Any] = {}


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the Dask scheduler at this address joblib's backend."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A cluster needs Dask. Install it with: pip install "dask[distributed]"') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}. Start one, or check the address.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS / 2)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start one with: dask worker") from error
        with parallel_config(backend="dask"):
            yield


def _delivery(name: str, payload: Any) -> Any:
    """A worker plugin, which the scheduler also gives to workers that join or restart later."""
    from distributed import WorkerPlugin

    class Delivery(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            from fitdoctor.sweep.cluster import _received  # the worker's own, not a pickled copy

            _received[name] = payload

        def teardown(self, worker: Any) -> None:
            from fitdoctor.sweep.cluster import _received

            _received.pop(name, None)

    return Delivery()


def _recall(client: Any, sent: dict[int, tuple[str, Any]]) -> None:
    with suppress(Exception):  # the cluster may be gone already
        for name, _ in sent.values() if client.status == "running" else ():
            client.unregister_worker_plugin(name)


class Courier:
    """Packs jobs for one cluster. What it sent is removed from the workers when it is no longer in use."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[int, tuple[str, Any]] = {}
        weakref.finalize(self, _recall, client, self._sent)

    def _name_of(self, value: Any) -> str | None:
        is_frame = hasattr(value, "columns") and hasattr(value, "shape") and not isinstance(value, type)
        if not (is_frame or isinstance(value, np.ndarray)) or 8 * np.prod(value.shape) < MIN_SHARED_BYTES:
            return None
        if id(value) not in self._sent:
            name = f"fitdoctor-{uuid.uuid4().hex}"
            self._sent[id(value)] = name, value  # holding the value keeps its id from being reused
            self._client.register_plugin(_delivery(name, value), name=name)
        return self._sent[id(value)][0]

    def pack(self, job: Callable[[], Any]) -> bytes:
        import cloudpickle

        class Packer(cloudpickle.Pickler):
            persistent_id = staticmethod(self._name_of)

        Packer(packed := io.BytesIO()).dump(job)
        return packed.getvalue()

    def run(self, jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        packed = [self.pack(job) for job in jobs]
        results = Parallel(-1, return_as="generator", batch_size=1)(map(delayed(run_packed), packed))
        for result, job in zip(results, packed, strict=True):
            while isinstance(result, _NotReceivedError):
                name, value = next(each for each in self._sent.values() if each[0] == result.args[0])
                self._client.register_plugin(_delivery(name, value), name=name)
                result = self._client.submit(run_packed, job, pure=False).result()
            yield result


class _NotReceivedError(Exception):
    """The worker joined while this was being sent to the others."""


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, name: str) -> Any:
        if name not in _received:
            raise _NotReceivedError(name)
        return _received[name]


def run_packed(packed: bytes) -> Any:
    try:
        job = _Unpacker(io.BytesIO(packed)).load()
    except _NotReceivedError as missing:
        return missing
    return job()
