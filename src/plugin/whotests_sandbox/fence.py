"""The second layer: Linux holds each system call that would change something, until we have checked it.

It is a seccomp filter with user notification. It covers C code and child programs, and cannot be lifted.
Landlock would not do: to let a test create one file it must open the file's whole folder, it covers neither
Unix sockets nor chmod, and it does not tell what it refused.
"""

import _socket
import contextlib
import errno
import functools
import os
import platform
import select
import signal
import struct
import sys
import warnings
from _thread import start_new_thread
from collections.abc import Callable
from typing import Any

from .effects import SYSTEM, Effect
from .system_calls import SYSTEM_CALLS, UNAVAILABLE_CALLS, Request

# Bound now, as are the socket and thread functions, because gevent replaces them when a project is imported.
_poll = getattr(select, "poll", None)

#: By processor: its column in SYSTEM_CALLS, its AUDIT_ARCH value, and the number of `seccomp`.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}

# From linux/filter.h, linux/seccomp.h and linux/prctl.h.
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_SET_MODE_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE_RECV = 1, 4, 8, 32
_NOTIF_RECV, _NOTIF_SEND, _FLAG_CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTIF_SET_FLAGS, _SYNC_WAKE_UP = 0x40082104, 1
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
_NOTIFICATION, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")


@functools.cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


def _prctl(option: int, value: int) -> None:
    import ctypes

    _libc().prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def end_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def inherit_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def _filter(column: int, architecture: int) -> bytes:
    program = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 1, 0, architecture), (_RETURN, 0, 0, _NO_SUCH_CALL)]
    program.append((_LOAD, 0, 0, 0))
    for number in UNAVAILABLE_CALLS:
        program += [(_JUMP_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _NO_SUCH_CALL)]
    for call in SYSTEM_CALLS.values():
        steps = [(_RETURN, 0, 0, _NOTIFY)]
        if call.only_if:
            place, bits = call.only_if
            steps = [(_LOAD, 0, 0, 16 + 8 * place), (_JUMP_IF_ANY_BIT, 0, 1, bits), *steps]
            steps.append((_RETURN, 0, 0, _ALLOW))
        if (own := call.numbers[column]) is not None:
            program += [(_JUMP_IF_EQUAL, 0, len(steps), own), *steps]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *step) for step in program)


def enter(entrance: int) -> None:
    """Fences this process and all that it starts, for good. `entrance` is a `Supervisor`'s."""
    import ctypes

    column, architecture, seccomp = _MACHINES[platform.machine()]
    code = _filter(column, architecture)
    steps = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    # Linux 5.19 added the flag that keeps a signal from interrupting a call while it is being checked.
    for newer in (_WAIT_KILLABLE_RECV, 0):
        arguments = map(ctypes.c_long, (seccomp, _SET_MODE_FILTER, _SPEC_ALLOW | _NEW_LISTENER | newer))
        listener = _libc().syscall(*arguments, program)
        if listener >= 0:
            break
    else:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    supervisor = _socket.socket(fileno=entrance)
    supervisor.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])
    supervisor.close()
    os.close(listener)


class Supervisor:
    """Answers the system calls of one child and its descendants. If it ends, all their held calls fail."""

    def __init__(self) -> None:
        self._own_end, other_end = _socket.socketpair()
        self._own_end.settimeout(None)
        #: For the child, to `enter` with.
        self.entrance = other_end.detach()

    def close_in_child(self) -> None:
        self._own_end.close()

    def start(self, admits: Callable[[Effect], bool], spared: int = 0) -> None:
        """Called once the child exists. `spared` is a process of ours in the fence, and is not checked."""
        os.close(self.entrance)
        start_new_thread(self._serve, (admits, spared))

    def _serve(self, admits: Callable[[Effect], bool], spared: int) -> None:
        import fcntl

        received = self._own_end.recvmsg(1, _socket.CMSG_SPACE(4))[1]
        self._own_end.close()
        if not (received and _poll):
            return
        (listener,) = struct.unpack("i", received[0][2])
        column = _MACHINES[platform.machine()][0]
        readers = {call.numbers[column]: call.effects for call in SYSTEM_CALLS.values()}
        # From Linux 6.6, this hands the processor straight to us and back.
        with contextlib.suppress(OSError):
            fcntl.ioctl(listener, _NOTIF_SET_FLAGS, _SYNC_WAKE_UP)
        waiting = _poll()
        waiting.register(listener, select.POLLIN)
        try:
            while waiting.poll()[0][1] & select.POLLIN:
                # Either request fails when the caller has been ended meanwhile.
                with contextlib.suppress(FileNotFoundError, InterruptedError):
                    notification = bytearray(_NOTIFICATION.size)
                    fcntl.ioctl(listener, _NOTIF_RECV, notification)
                    key, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
                    request = Request(thread, arguments, spared)
                    is_admitted = thread == spared or all(map(admits, _effects(readers[number], request)))
                    response = (0, 0, _FLAG_CONTINUE) if is_admitted else (0, -errno.EACCES, 0)
                    fcntl.ioctl(listener, _NOTIF_SEND, _RESPONSE.pack(key, *response))
        finally:
            os.close(listener)


def _effects(read: Callable[[Request], list[Effect]], request: Request) -> list[Effect]:
    try:
        return read(request)
    except (FileNotFoundError, ProcessLookupError):
        return []  # The caller has ended.
    except Exception as error:
        return [Effect(SYSTEM, "make", "a system call", unseen=f"it could not be read ({error})")]


def fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About the threads of plugins, which the child does not need.
        return os.fork()


def why_absent(is_wanted: bool) -> str:
    """Empty when the fence works here. It is tried in a child, since a container may forbid part of it."""
    if not is_wanted:
        return "WHOTESTS_FENCE=0 turns it off"
    if sys.platform != "linux" or platform.machine() not in _MACHINES or sys.maxsize < 1 << 32:
        return "it needs Linux on x86_64 or aarch64"
    supervisor = Supervisor()
    pid = fork()
    if pid == 0:
        status = 1
        try:
            supervisor.close_in_child()
            enter(supervisor.entrance)
            os.close(os.open(os.devnull, os.O_WRONLY))
            os.rmdir("/proc/whotests")
        except PermissionError as error:
            status = int(error.filename != "/proc/whotests")
        finally:
            os._exit(status)
    seen: list[Effect] = []
    supervisor.start(lambda effect: bool(seen.append(effect)))  # type: ignore[func-returns-value]
    works = os.waitpid(pid, 0)[1] == 0 and [effect.target for effect in seen] == ["/proc/whotests"]
    return "" if works else "this kernel or container does not allow seccomp user notification"
