"""Turns numba's reference counting off in the scans, where it took four fifths of the time.

numba counts every array of a tuple, atomically, on each call of a helper. A kernel's choice passes down to
the kernels that it calls, unless they make their own.
"""

from seenit.kernels import Function


def borrowing(compiled: Function) -> Function:
    """Mark a kernel that creates and returns no arrays."""
    compiled.targetoptions["_nrt"] = False  # type: ignore[attr-defined]
    return compiled


def allocating(compiled: Function) -> Function:
    """Mark a kernel that creates arrays, and that a borrowing one calls."""
    compiled.targetoptions["_nrt"] = True  # type: ignore[attr-defined]
    return compiled
