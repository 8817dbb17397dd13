"""A 64-byte vector for Numba kernels: 8 doubles or 16 singles, in LLVM's portable vector types.

LLVM maps it to whatever the processor has. Arithmetic operators work lane by lane, and a plain
number on either side stands for itself in every lane.
"""

from tastemix._kernels.simd.columns import gather, scatter, sums_within
from tastemix._kernels.simd.functions import exp, log
from tastemix._kernels.simd.matrices import (
    COLUMNS,
    LANES,
    SINGLE_LANES,
    empty,
    in_lanes,
    padded,
    single,
    zeros,
)
from tastemix._kernels.simd.memory import (
    add_to,
    along,
    at,
    dot,
    load,
    load_before,
    prefetch,
    rarely,
    store,
    transpose,
)
from tastemix._kernels.simd.vector import (
    Vector,
    any_below,
    lane_sum,
    maximum,
    minimum,
    splat,
    sqrt,
    where_below,
)

__all__ = [
    "COLUMNS",
    "LANES",
    "SINGLE_LANES",
    "Vector",
    "add_to",
    "along",
    "any_below",
    "at",
    "dot",
    "empty",
    "exp",
    "gather",
    "in_lanes",
    "lane_sum",
    "load",
    "load_before",
    "log",
    "maximum",
    "minimum",
    "padded",
    "prefetch",
    "rarely",
    "scatter",
    "single",
    "splat",
    "sqrt",
    "store",
    "sums_within",
    "transpose",
    "where_below",
    "zeros",
]
