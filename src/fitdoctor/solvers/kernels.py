"""Compiling numba kernels, and the few machine-level pieces that they share."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic, register_jitable

# Sums may be reordered and fused, which lets loops use vector instructions. NaN and infinity keep their meaning.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
LOG2_E, LN_2 = 1.4426950408889634, 0.6931471805599453
MIN_EXPONENT = -700.0  # exp of ±700 is still a normal float64
_OPTIONS = {"fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
# numba notices changes to a kernel's own file only, so each kernel's name carries a digest of all these files.
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()[:8]


def kernel(function: Callable[..., Any], *, allocates: bool = False) -> Any:
    """A function for Python to call: compiled on first use, cached on disk, and run without the GIL.

    Only one that `allocates` arrays counts references to them (numba's `_nrt`), which slows short loops. One that
    allocates without saying so fails to compile.
    """
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return numba.njit(cache=True, nogil=True, _nrt=allocates, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
        return numba.njit(nogil=True, _nrt=allocates, **_OPTIONS)(function)


def kernel_part(function: Callable[..., Any], *, allocates: bool = False) -> Any:
    """A function for kernels to call. With no entry from Python, it compiles much faster."""
    # A call that stayed a call would reach one build of the part when just compiled, and another when loaded from the
    # cache. They may add in different orders, so the first run would differ from later ones in the last digit.
    return register_jitable(no_cpython_wrapper=True, forceinline=True, _nrt=allocates, **_OPTIONS)(function)


allocating_kernel = partial(kernel, allocates=True)
allocating_part = partial(kernel_part, allocates=True)


def read_only(array: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def fortran_routine(library: str, name: str) -> Any:
    """A BLAS or LAPACK routine of SciPy's, callable from kernels with a tuple of its arguments.

    Arrays stand for the address of their first element, and numbers are passed by reference. A routine that is
    linked by name, unlike a ctypes pointer, lets the calling kernel be cached.
    """
    symbol = f"fitdoctor_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    real = types.float32 if name.startswith("s") else types.float64

    @intrinsic
    def call(_: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            addresses = []
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True):
                if isinstance(kind, types.Array):
                    address = context.make_array(kind)(context, builder, value).data
                else:
                    wanted = real if isinstance(kind, types.Float) else types.int32
                    address = cgutils.alloca_once_value(builder, context.cast(builder, value, kind, wanted))
                addresses.append(builder.bitcast(address, cgutils.voidptr_t))
            prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(addresses))
            builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), addresses)
            return context.get_dummy_value()

        return types.void(arguments), generate

    return call


# Fortran's one-letter options, passed as the first byte of a little-endian integer.
PLAIN, TRANSPOSED, LOWER, UPPER = ord("N"), ord("T"), ord("L"), ord("U")

gram_update = fortran_routine("blas", "dsyrk")


@intrinsic
def _from_bits(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda _, builder, __, values: builder.bitcast(values[0], ir.DoubleType())


@kernel_part
def exp_of_negative(x: float) -> float:
    """exp(x) for x ≤ 0, to rounding. Unlike the C library's, it vectorises.

    With x = twos·ln 2 + r, exp(r) needs 12 terms of its series, and 2^twos is written straight into a float's exponent.
    """
    x = max(x, MIN_EXPONENT)
    twos = np.rint(x * LOG2_E)
    r = x - twos * LN_2
    series = 1.0
    for order in range(12, 0, -1):
        series = 1.0 + series * r * (1.0 / order)
    return series * _from_bits((np.int64(twos) + 1023) << 52)


@kernel_part
def dot(a: np.ndarray, b: np.ndarray, start: int, stop: int) -> float:
    total = 0.0
    # Unsigned indices need no check for wrapping around, which would keep the loop from vectorising.
    for i in range(np.uintp(start), np.uintp(stop)):
        total += a[i] * b[i]
    return total


@kernel_part
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray, start: int, stop: int) -> None:
    for i in range(np.uintp(start), np.uintp(stop)):
        target[i] += factor * source[i]
