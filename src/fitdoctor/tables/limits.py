"""How large a table may be."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from fitdoctor.errors import InputError

MAX_COLUMNS = 100_000
MAX_LINE_LENGTH = 2**24
# Real tables pack 3 to 30 times. Small files may pack better, and do no harm.
MAX_PACKING = 200
HARMLESS_BYTES = 2**27
MEMORY_PER_BYTE = 3


def memory_bytes() -> float:
    """The most that this process may use, as far as the system tells."""
    bounds = [float("inf")]
    if sys.platform != "win32":
        import resource

        bounds += [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), resource.getrlimit(resource.RLIMIT_AS)[0]]
        with suppress(OSError, ValueError):
            bounds.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(bound for bound in bounds if bound > 0)


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"The table has {count:,} columns and the limit is {MAX_COLUMNS:,}. Keep fewer columns.")


def check_memory(table_bytes: int) -> None:
    if table_bytes * MEMORY_PER_BYTE > (memory := memory_bytes()):
        raise InputError(
            f"The table takes {table_bytes / 1e6:,.0f} MB or more, too much to read in {memory / 1e6:,.0f} MB "
            "of memory. Use a sample of its rows."
        )


def check_unpacked(unpacked: int, packed: int) -> None:
    check_memory(unpacked)
    if unpacked > max(HARMLESS_BYTES, MAX_PACKING * packed):
        raise InputError(
            f"The file unpacks to more than {MAX_PACKING} times its size. If it is a real table, give it as plain CSV."
        )
