"""Stopping work on other threads, which never receive Ctrl-C themselves."""

from contextvars import ContextVar
from threading import Event

stop_signal: ContextVar[Event | None] = ContextVar("stop_signal", default=None)


class Stopped(BaseException):
    """Like KeyboardInterrupt, it passes through handlers for a model's own failures."""


def stop_if_asked() -> None:
    signal = stop_signal.get()
    if signal is not None and signal.is_set():
        raise Stopped
