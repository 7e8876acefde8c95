"""A lock across processes: jobs that may change something run alone, and all others run side by side."""

import contextlib
import os
import random
import sys
import time
from collections.abc import Callable, Iterator

if sys.platform == "win32":
    import msvcrt

    _SLOTS = 1 << 20

    def _lock(descriptor: int, alone: bool) -> None:
        # msvcrt has no shared lock, so a job that shares takes one byte, and one that does not takes all.
        os.lseek(descriptor, 0 if alone else random.SystemRandom().randrange(_SLOTS), os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, _SLOTS if alone else 1)
        except OSError as error:
            # For a lock that is taken, Windows gives EACCES, and Wine no number at all.
            raise error if error.errno else BlockingIOError() from None

else:
    import fcntl

    def _lock(descriptor: int, alone: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)


@contextlib.contextmanager
def take_turn(folder: str, alone: bool, is_cancelled: Callable[[], bool] = lambda: False) -> Iterator[bool]:
    """Gives False when the wait was cancelled."""

    def wait_for(name: str, alone: bool, stack: contextlib.ExitStack) -> bool:
        descriptor = os.open(os.path.join(folder, name), os.O_RDWR | os.O_CREAT)
        stack.callback(os.close, descriptor)
        while not is_cancelled():
            try:
                _lock(descriptor, alone)
                return True
            except (BlockingIOError, PermissionError):
                time.sleep(0.002)
        return False

    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    with contextlib.ExitStack() as turn:
        # While one job waits to run alone it holds the first lock, so that no other can pass it for ever.
        with contextlib.ExitStack() as queue:
            has_turn = wait_for("queue.lock", alone, queue) and wait_for("turn.lock", alone, turn)
        yield has_turn
