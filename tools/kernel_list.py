"""A pytest plugin that writes `jit/listing.jsonl` from the calls that seenit makes during the tests.

`make kernels` runs it. A kernel that a run does not call keeps its lines, so a few tests can bring theirs
up to date: `make kernels ARGS=tests/tracks`.
"""

import contextlib
import json
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numba
import numpy as np
import pytest
from numba._dispatcher import compute_fingerprint

import seenit
from seenit.jit.kernels import Kernel
from seenit.jit.listing import LIST, ListedKernel, described, listed_kernels, name_of
from tests.landmarks.town import shot
from tests.pictures import picture, save

Call = tuple[str, str]  # a kernel's name, and its arguments' types as JSON

calls: set[Call] = set()
_seen: dict[tuple[Kernel, bytes], Call] = {}
_dispatcher = Kernel.dispatcher


class _Recorder:
    """Stands for a kernel's dispatcher."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._real = kernel, _dispatcher.fget(kernel)

    def __getattr__(self, name: str) -> object:
        return getattr(self._real, name)

    def __call__(self, *arguments: object, **named: object) -> object:
        result = self._real(*arguments, **named)
        caller = sys._getframe(1)
        caller = caller.f_back if caller.f_globals["__name__"] == Kernel.__module__ else caller
        if self._kernel.__module__.startswith("seenit.") and not caller.f_globals["__name__"].startswith(
            "test"
        ):
            key = self._kernel, compute_fingerprint((*arguments, *named.values()))
            if key not in _seen:
                kinds = {name: numba.typeof(value) for name, value in named.items()}
                _, folded = self._real.fold_argument_types([*map(numba.typeof, arguments)], kinds)
                _seen[key] = name_of(self._kernel), json.dumps([*map(described, folded)])
                assert _listed(_seen[key]).signature == tuple(folded), f"The list cannot hold {folded}."
            calls.add(_seen[key])
        return result


def pytest_configure() -> None:
    Kernel.dispatcher = property(_Recorder)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node) -> None:
    calls.update(map(tuple, getattr(node, "workeroutput", {}).get("kernel_calls", [])))


def pytest_sessionfinish(session: pytest.Session) -> None:
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["kernel_calls"] = sorted(calls)
    else:
        write(set(calls))


def write(tested: set[Call]) -> None:
    lines: dict[Call, str | None] = {}
    calls.clear()
    for job in common_jobs():
        lines |= dict.fromkeys(sorted(calls - lines.keys(), key=lambda call: (-_size(call), call)), job)
    called = {name for name, _ in tested}
    for each in listed_kernels():
        with contextlib.suppress(ImportError, AttributeError, TypeError, numba.NumbaError):
            if each.name not in called and isinstance(pkgutil.resolve_name(each.name), Kernel):
                each.dispatcher.compile(each.signature)
                tested.add((each.name, json.dumps(each.arguments)))
    lines |= dict.fromkeys(sorted(tested - lines.keys()))
    LIST.write_text(
        "".join(f'[{json.dumps(job)}, "{name}", {kinds}]\n' for (name, kinds), job in lines.items())
    )


def common_jobs() -> Iterator[str]:
    """Do what newcomers do first, and yield the name of each job when it is done."""
    with tempfile.TemporaryDirectory() as folder, seenit.open(Path(folder, "shop")) as db:
        db.add([save(Path(folder, f"{seed}.jpg"), seed) for seed in range(3)])
        yield "add"
        db.warm()
        db.search(shot(1, 5))
        db.search(picture(9))
        yield "search"
        times = np.arange(100) / 10
        tracks = [seenit.Track(n, np.column_stack([times, 20 * times, n * times**2])) for n in range(3)]
        db.tracks.add_arrays("monday", tracks)
        db.tracks.search(seenit.TrackQuery([seenit.Track("q", tracks[2].samples[30:70])]))
        yield "tracks"


def _size(call: Call) -> int:
    """Its machine code's size, roughly, which stands for the time that it takes to compile."""
    each = _listed(call)
    return len(each.dispatcher.file_of(each.signature).read()) // 8192


def _listed(call: Call) -> ListedKernel:
    return ListedKernel(None, call[0], json.loads(call[1]))
