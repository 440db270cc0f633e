"""What a command needs of its process: a clean standard output, and room under a limit on memory."""

import ctypes
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout

from fitdoctor.errors import InputError

# Loading the libraries and compiling take about this much address space. With less they abort, or wait for ever.
LEAST_ADDRESS_SPACE = 1_200_000 * 1024
# A further core's thread reserves a stack, and a buffer in each BLAS library.
ADDRESS_SPACE_PER_CORE = 2**28
M_ARENA_MAX = -8  # from glibc's malloc.h


def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


@contextmanager
def chatter_to_stderr() -> Iterator[None]:
    """Whatever is printed inside goes to stderr, be it by Python, by a compiled library or by a worker process."""
    own = sys.stdout
    own.flush()
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        own.flush()
        _c_library().fflush(None)
        os.dup2(output, 1)
        os.close(output)


@contextmanager
def whole_output() -> Iterator[None]:
    """By the end, all that was printed has been written, or OSError is raised."""
    if (own := sys.stdout) is None:
        raise InputError("Standard output is closed. Send it to a file or to /dev/null.")
    with ExitStack() as stack:
        # Unbuffered, as under PYTHONUNBUFFERED, Python would overlook a write that a filling disk cuts short.
        own.flush()
        encoding = own.encoding
        if own is sys.__stdout__:
            buffered = stack.enter_context(open(1, "w", encoding=encoding, closefd=False))
            stack.enter_context(redirect_stdout(buffered))
        # A terminal that lacks a character of the user's text should still get the rest.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        yield
        sys.stdout.flush()


def address_limit() -> int | None:
    """The bytes that `ulimit -v` allows."""
    if sys.platform != "linux":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def out_of_memory() -> str:
    if (limit := address_limit()) is None:
        return "There is not enough memory for this table. Use fewer rows or columns."
    return f"There is not enough memory under `ulimit -v` {limit // 1024}. Raise that limit, or use a smaller table."


def fit_address_limit() -> None:
    """Under `ulimit -v`, keep the libraries from reserving gigabytes that they never use. Call it before they load."""
    if (limit := address_limit()) is None:
        return
    if limit < LEAST_ADDRESS_SPACE:
        raise InputError(
            f"`ulimit -v` {limit // 1024} leaves too little memory to load the numerical libraries. "
            f"Raise it to {LEAST_ADDRESS_SPACE // 1024} or more."
        )
    cores = min(1 + (limit - LEAST_ADDRESS_SPACE) // ADDRESS_SPACE_PER_CORE, os.cpu_count() or 1)
    os.environ.setdefault("LOKY_MAX_CPU_COUNT", str(cores))
    os.environ.setdefault("OMP_NUM_THREADS", str(cores))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")  # for worker processes
    if hasattr(library := _c_library(), "mallopt"):
        library.mallopt(M_ARENA_MAX, 1)
