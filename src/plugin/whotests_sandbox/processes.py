"""Which processes belong to the sandboxed code."""

import contextlib
import signal
import sys

from whotests_core.unpatched import os


def is_own(pid: int, root: int) -> bool:
    """Whether all that `kill(pid)` reaches is `root` or was started by it. A negative id is a group."""
    if pid == -1:
        return False
    if pid in (0, root):
        return True
    if sys.platform == "linux":
        everyone = (int(name) for name in os.listdir("/proc") if name.isdigit())
        members = [pid] if pid > 0 else [each for each in everyone if _parent_and_group(each)[1] == -pid]
        return all(_descends_from(root, each) for each in members)
    if sys.platform == "win32":
        return False
    try:
        return (os.getpgid(pid) if pid > 0 else -pid) == os.getpgid(root)
    except ProcessLookupError:
        return True


def _descends_from(root: int, pid: int) -> bool:
    if not os.path.exists(f"/proc/{pid}"):
        return True  # There is nobody to signal.
    group = _parent_and_group(pid)[1]
    while pid not in (0, root):
        pid = _parent_and_group(pid)[0]
    return root in (pid, group)


def _parent_and_group(pid: int) -> tuple[int, int]:
    fields = read_proc(f"{pid}/stat").rpartition(b")")[2].split()
    return (int(fields[1]), int(fields[2])) if fields else (0, 0)


def read_proc(name: str) -> bytes:
    """Empty when the process has gone, or the system has no /proc."""
    with contextlib.suppress(OSError):
        descriptor = os.open(f"/proc/{name}", os.O_RDONLY)
        try:
            return b"".join(iter(lambda: os.read(descriptor, 1 << 16), b""))
        finally:
            os.close(descriptor)
    return b""


def end_children() -> None:
    """Ends and collects every child of this process, and the orphans that it inherits from them."""
    while children := read_proc(f"self/task/{os.getpid()}/children").split():
        for pid in map(int, children):
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
