"""The Linux system calls that change something outside a process, as effects."""

from __future__ import annotations

import os
import re
import socket
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .effects import (
    CONNECT,
    LISTEN,
    SIGNAL,
    SYSTEM,
    WRITING,
    Effect,
    on_file,
    on_port,
    on_rename,
    on_unix_socket,
)
from .processes import is_own, read_proc

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_LONGEST_PATH = 4096
_OWN_ENTRIES = re.compile(r"^/proc/(thread-)?self(?=/)")


class Request:
    """A thread that waits in a system call."""

    def __init__(self, thread: int, arguments: Sequence[int], spared: int) -> None:
        """`spared` is a process inside the fence that sandboxed code may not signal, or 0."""
        self.thread, self._arguments, self.spared = thread, arguments, spared

    def number(self, place: int) -> int:
        """The argument as a C int."""
        return ((self._arguments[place] + (1 << 31)) & 0xFFFFFFFF) - (1 << 31)

    def memory(self, place: int, size: int) -> bytes:
        if not self._arguments[place]:
            return b""
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, self._arguments[place])
        finally:
            os.close(descriptor)

    def path(self, place: int | None, folder: int | None) -> str:
        """The path at one argument, starting from the descriptor at another. Either may be absent."""
        name = "" if place is None else os.fsdecode(self.memory(place, _LONGEST_PATH).partition(b"\0")[0])
        return self.located(name, _AT_FDCWD if folder is None else self.number(folder))

    def located(self, name: str, descriptor: int = _AT_FDCWD) -> str:
        home = f"/proc/{self.thread}"
        if name.startswith("/"):
            return _OWN_ENTRIES.sub(home, name)
        if descriptor == _AT_FDCWD:
            return os.path.join(os.readlink(f"{home}/cwd"), name) if name else os.devnull
        base = _resolve(f"{home}/fd/{descriptor}")
        return os.path.join(base, name) if name else base


Reader = Callable[[Request], list[Effect]]


def _resolve(path: str) -> str:
    """`os.path.realpath`, several times quicker: the kernel follows the links."""
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:
        folder, name = os.path.split(path)
        is_new = name not in ("", ".", "..") and not os.path.islink(path)
        return os.path.join(_resolve(folder), name) if is_new else os.path.realpath(path)
    try:
        real = os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)
    return real if real.startswith("/") else os.devnull  # A pipe or a socket.


def _file(verb: str, path: int | None, folder: int | None, follows: bool, flags: int | None = None) -> Reader:
    def read(request: Request) -> list[Effect]:
        stays = flags is not None and request.number(flags) & _AT_SYMLINK_NOFOLLOW
        return on_file(verb, request.path(path, folder), follows and not stays, _resolve)

    return read


def _both(first: Reader, second: Reader) -> Reader:
    return lambda request: first(request) + second(request)


def _socket(kind: str, place: int) -> Reader:
    def read(request: Request) -> list[Effect]:
        address = request.memory(place, min(request.number(place + 1), 128))
        family = struct.unpack_from("H", address)[0] if len(address) > 2 else None
        if family == socket.AF_UNIX:
            name = os.fsdecode(address[2:])
            return on_unix_socket(kind, name if name[0] == "\0" else request.located(name.partition("\0")[0]))
        if family not in (socket.AF_INET, socket.AF_INET6):
            return []
        host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
        return on_port(kind, host, int.from_bytes(address[2:4], "big"))

    return read


def _signal(number: int, target: Callable[[Request], int] = lambda request: request.number(0)) -> Reader:
    def read(request: Request) -> list[Effect]:
        pid = target(request)
        is_spared = pid != 0 and pid == request.spared
        if request.number(number) == 0 or (not is_spared and pid != os.getpid() and is_own(pid, os.getpid())):
            return []
        return [Effect(SIGNAL, "send a signal to", f"process {pid}")]

    return read


def _process_of_descriptor(request: Request) -> int:
    found = re.search(rb"Pid:\s*(\d+)", read_proc(f"{request.thread}/fdinfo/{request.number(0)}"))
    return int(found[1]) if found else 0


def _system(name: str) -> Reader:
    return lambda _: [Effect(SYSTEM, "call", name)]


class SystemCall(NamedTuple):
    #: On x86_64 and on aarch64, which lacks the older calls.
    numbers: tuple[int, int | None]
    effects: Reader
    #: The call is harmless unless this argument has one of these bits.
    only_if: tuple[int, int] | None = None


_MODE, _OWNER, _TIMES, _ATTRIBUTES = (f"change the {x} of" for x in ("mode", "owner", "times", "attributes"))

SYSTEM_CALLS = {
    "open": SystemCall((2, None), _file("write", 0, None, True), (1, WRITING)),
    "openat": SystemCall((257, 56), _file("write", 1, 0, True), (2, WRITING)),
    "creat": SystemCall((85, None), _file("write", 0, None, True)),
    "truncate": SystemCall((76, 45), _file("truncate", 0, None, True)),
    "rename": SystemCall((82, None), lambda r: on_rename(r.path(0, None), r.path(1, None))),
    "renameat": SystemCall((264, 38), lambda r: on_rename(r.path(1, 0), r.path(3, 2))),
    "renameat2": SystemCall((316, 276), lambda r: on_rename(r.path(1, 0), r.path(3, 2))),
    "mkdir": SystemCall((83, None), _file("create", 0, None, False)),
    "mkdirat": SystemCall((258, 34), _file("create", 1, 0, False)),
    "mknod": SystemCall((133, None), _file("create", 0, None, False)),
    "mknodat": SystemCall((259, 33), _file("create", 1, 0, False)),
    "rmdir": SystemCall((84, None), _file("delete", 0, None, False)),
    "unlink": SystemCall((87, None), _file("delete", 0, None, False)),
    "unlinkat": SystemCall((263, 35), _file("delete", 1, 0, False)),
    "link": SystemCall((86, None), _both(_file("link to", 0, None, True), _file("create", 1, None, False))),
    "linkat": SystemCall((265, 37), _both(_file("link to", 1, 0, True), _file("create", 3, 2, False))),
    "symlink": SystemCall((88, None), _file("create", 1, None, False)),
    "symlinkat": SystemCall((266, 36), _file("create", 2, 1, False)),
    "chmod": SystemCall((90, None), _file(_MODE, 0, None, True)),
    "fchmod": SystemCall((91, 52), _file(_MODE, None, 0, True)),
    "fchmodat": SystemCall((268, 53), _file(_MODE, 1, 0, True)),
    "fchmodat2": SystemCall((452, 452), _file(_MODE, 1, 0, True, 3)),
    "chown": SystemCall((92, None), _file(_OWNER, 0, None, True)),
    "fchown": SystemCall((93, 55), _file(_OWNER, None, 0, True)),
    "lchown": SystemCall((94, None), _file(_OWNER, 0, None, False)),
    "fchownat": SystemCall((260, 54), _file(_OWNER, 1, 0, True, 4)),
    "utime": SystemCall((132, None), _file(_TIMES, 0, None, True)),
    "utimes": SystemCall((235, None), _file(_TIMES, 0, None, True)),
    "futimesat": SystemCall((261, None), _file(_TIMES, 1, 0, True)),
    "utimensat": SystemCall((280, 88), _file(_TIMES, 1, 0, True, 3)),
    "setxattr": SystemCall((188, 5), _file(_ATTRIBUTES, 0, None, True)),
    "lsetxattr": SystemCall((189, 6), _file(_ATTRIBUTES, 0, None, False)),
    "fsetxattr": SystemCall((190, 7), _file(_ATTRIBUTES, None, 0, True)),
    "removexattr": SystemCall((197, 14), _file(_ATTRIBUTES, 0, None, True)),
    "lremovexattr": SystemCall((198, 15), _file(_ATTRIBUTES, 0, None, False)),
    "fremovexattr": SystemCall((199, 16), _file(_ATTRIBUTES, None, 0, True)),
    "connect": SystemCall((42, 203), _socket(CONNECT, 1)),
    "bind": SystemCall((49, 200), _socket(LISTEN, 1)),
    "sendto": SystemCall((44, 206), _socket(CONNECT, 4), (5, 0xFFFFFFFF)),
    "kill": SystemCall((62, 129), _signal(1)),
    "tkill": SystemCall((200, 130), _signal(1)),
    "tgkill": SystemCall((234, 131), _signal(2)),
    "rt_sigqueueinfo": SystemCall((129, 138), _signal(1)),
    "pidfd_send_signal": SystemCall((424, 424), _signal(1, _process_of_descriptor)),
    "mount": SystemCall((165, 40), _system("mount")),
    "umount2": SystemCall((166, 39), _system("umount")),
    "reboot": SystemCall((169, 142), _system("reboot")),
    "sethostname": SystemCall((170, 161), _system("sethostname")),
    "settimeofday": SystemCall((164, 170), _system("settimeofday")),
    "clock_settime": SystemCall((227, 112), _system("clock_settime")),
}
#: io_uring_setup, openat2, setxattrat and removexattrat. Without them, programs use the calls above.
UNAVAILABLE_CALLS = (425, 437, 463, 466)
