"""Saying why the first run after installing is slow."""

import sys
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            print("fitdoctor: Compiling for this machine, once. That can take half a minute.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


def announcing_compilation() -> AbstractContextManager[Any]:
    """Within it, the first kernel that is not in the cache says why the user waits."""
    return event.install_listener("numba:compile", _Announcer())
