"""The options of every Numba kernel."""

from functools import partial
from typing import Any

import numba

# No disk cache: Numba's can hand one specialisation's code to another when processes start together.
# So every process compiles, and kernels allocate nothing: without reference counts they compile far faster.
# fastmath is stated, or a function would inherit it from whichever caller happened to compile first.
jit: Any = partial(
    numba.njit, nogil=True, error_model="numpy", fastmath=False, _nrt=False, no_cfunc_wrapper=True
)
helper: Any = partial(jit, no_cpython_wrapper=True)
"""For a function that only kernels call."""
