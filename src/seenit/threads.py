"""How many threads to use."""

import os


def usable_cores() -> int:
    """Count the cores that this process may run on, which in a container may be few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
