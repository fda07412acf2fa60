"""Taking turns among threads and processes."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


class FolderLock:
    """A lock among threads and processes, which the system releases if its holder dies."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._among_threads = threading.Lock()  # they queue here, and only one polls the file

    @contextmanager
    def held(self, timeout_s: float) -> Iterator[bool]:
        """Wait for the lock, and yield whether it came in time."""
        import filelock  # slow to import, and readers never need it

        with ExitStack() as stack:
            if held := self._among_threads.acquire(timeout=timeout_s):
                stack.callback(self._among_threads.release)
                try:
                    lock = filelock.FileLock(self._path, thread_local=False)  # a generator may change threads
                    stack.enter_context(lock.acquire(timeout_s, poll_interval=0.002))
                except filelock.Timeout:
                    held = False
            yield held
