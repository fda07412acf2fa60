"""Feeding a parser mangled input, under a cap on time and memory. SEENIT_FUZZ_EXAMPLES sets how much."""

import contextlib
import os
import random
import resource
import signal

import psutil

from seenit.errors import SeenitError

EXAMPLES = int(os.environ.get("SEENIT_FUZZ_EXAMPLES", "60"))
MOST_CPU_S, MOST_BYTES = 10, 2**30  # for one input, beyond what the process has
SPLINTERS = [
    *(bytes([byte]) for byte in b"\0\xff\"',;\t\r\n:./\\-<>&#e@"),
    *(text.encode() for text in ("nan", "inf", "1e308", "-0", "9" * 30, "²", "٣", "\u2028", "~", "x" * 300)),
    b"\xff\xff\xff\x7f",
]


def mangled(data, rng):
    """Insert, overwrite or delete a few bytes, most often near an end."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        size = len(data) + 1
        at = rng.choice(
            [rng.randrange(size), rng.randrange(min(size, 200)), size - 1 - rng.randrange(min(size, 200))]
        )
        new = rng.choice([rng.choice(SPLINTERS), rng.randbytes(1), b"", data[at : at + 9] * 2])
        data[at : at + rng.choice([0, 1, len(new), len(new), 12])] = new
    return bytes(data)


def flipped(data, rng):
    """Mostly flip bits: that keeps the length, and so gets further into a binary format."""
    if not data or rng.random() < 0.25:
        return mangled(data, rng)
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        data[rng.randrange(min(len(data), rng.choice([16, 160, len(data)])))] ^= 1 << rng.randrange(8)
    return bytes(data)


@contextlib.contextmanager
def _capped():
    def give_up(*_):
        raise SystemExit(f"One input took over {MOST_CPU_S} s of CPU.")  # no `except Exception` hides this

    limits, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, give_up)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MOST_BYTES, limits[1]))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)


def fuzz(original, read, mangle=mangled, share=1.0):
    """`read` must take the original, and take or refuse each mangled copy. A slow one tries a `share`."""
    read(original)
    count, refused = max(1, round(share * EXAMPLES)), 0
    with _capped():
        for seed in range(count):
            signal.setitimer(signal.ITIMER_PROF, MOST_CPU_S)
            try:
                read(mangle(original, random.Random(seed)))
            except SeenitError:
                refused += 1
            except BaseException as error:
                error.add_note(f"The input was mangled with seed {seed}.")
                raise
    print(f"Fuzzed {count} inputs, and {refused} were refused.")


def fuzz_file(path, original, read, mangle=mangled, share=1.0):
    def written_and_read(data):
        path.write_bytes(data)
        read(path)

    fuzz(original, written_and_read, mangle, share)
