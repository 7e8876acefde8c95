"""Puts the process into the sandbox, and notes what each invented call did or tried to do there."""

import errno
import importlib
import os
import sys
import tempfile
from contextlib import suppress
from types import FrameType
from typing import Any, Callable

from whotests_core import audit
from whotests_core.limits import MEGABYTE, limit, limit_memory
from whotests_sandbox import effects
from whotests_sandbox.allowance import resolve_entries
from whotests_sandbox.confined import Confinement
from whotests_sandbox.effects import Effect

from ..cases.protocol import Request

MOST_BLOCKED = 1000
OWN_DESCRIPTORS_BELOW = 64
# The kinds that a reply knows. Any other is a write.
KINDS = {
    **dict.fromkeys([effects.CONNECT, effects.LISTEN, effects.DATABASE], "network"),
    **dict.fromkeys([effects.PROGRAM, effects.SIGNAL], "process"),
}
LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyaddr", "socket.gethostbyname", "socket.getnameinfo")

_prepared: list[Confinement] = []


def prepare(request: Request) -> None:
    """Called before any thread or program is started, since it may fork."""
    allowed = resolve_entries(request["allow"], os.path.abspath(request["root"]))
    _prepared.append(Confinement(request["scratch"], allowed, request["fence"]))


def confinement() -> Confinement:
    return _prepared[0]


class Guard:
    """Once it is installed, it holds for the rest of the process."""

    def __init__(self) -> None:
        self.scratch = confinement().scratch
        self.folder = os.path.join(self.scratch, f"run-{os.getpid()}")
        self._temporary = os.path.join(self.scratch, f"tmp-{os.getpid()}")
        self._blocked: list[tuple[str, str]] = []
        self.is_importing = True
        self.used_files = False
        self.read_elsewhere = False
        self.wrote_home = False
        self._own_descriptors: set[int] = set()

    @property
    def blocked(self) -> list[tuple[str, str]]:
        """The kind and the target of each. Asking also brings the other findings up to date."""
        confinement().hear_fence()
        return self._blocked

    def install(self) -> None:
        home = os.path.join(self.scratch, f"home-{os.getpid()}")
        for folder in (home, self._temporary, self.folder):
            os.makedirs(folder, exist_ok=True)
        for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
            os.environ[name] = home
        for name in ("TMPDIR", "TEMP", "TMP"):
            os.environ[name] = self._temporary
        tempfile.tempdir = None
        os.chdir(self.folder)
        sys.dont_write_bytecode = True
        limit("RLIMIT_FSIZE", 64 * MEGABYTE)
        limit("RLIMIT_CORE", 0)
        limit_memory(4096, count_mappings=True)
        audit.listen("open", lambda args, _: self._open(args[0], args[2]))
        for event in ("os.listdir", "os.scandir"):
            audit.listen(event, lambda args, _: self._read(args[0] or "."))
        for event in ("os.fork", "os.forkpty"):
            audit.listen(event, lambda *_: self._refuse(effects.PROGRAM, "start", "a fork"))
        for event in ("os.kill", "os.killpg"):
            audit.listen(event, lambda args, _: self._refuse(effects.SIGNAL, "signal", f"process {args[0]}"))
        for event in LOOKUPS:
            audit.listen(event, self._look_up)
        confinement().enter(self._on_effect)
        self._own_descriptors = set(filter(_is_open, range(OWN_DESCRIPTORS_BELOW)))
        self._wrap_unaudited()

    def _on_effect(self, effect: Effect, is_admitted: bool) -> None:
        if not is_admitted:
            if len(self._blocked) < MOST_BLOCKED:
                self._blocked.append((KINDS.get(effect.kind, "write"), effect.target))
        elif effect.kind == effects.FILE and effects.is_within(effect.target, self.scratch):
            self.used_files = True
            self.wrote_home |= not effect.target.startswith((self.folder + os.sep, self._temporary))

    def _refuse(self, kind: str, verb: str, target: str) -> None:
        confinement().check(Effect(kind, verb, target))

    def _look_up(self, args: tuple[Any, ...], frame: FrameType) -> None:
        """A test of an invented host name would depend on the network. An import may look one up."""
        if not self.is_importing and args[0] not in (None, "localhost", "127.0.0.1", "::1"):
            port = args[1] if len(args) > 1 else None
            self._refuse(effects.CONNECT, "look up", f"{args[0]!s:.60}" + (f":{port}" if port else ""))

    def _open(self, path: Any, flags: int) -> None:
        if isinstance(path, int):
            # An invented number must not close our own streams.
            if path in self._own_descriptors:
                raise audit.Refusal(errno.EBADF, "Bad file descriptor")
        elif not flags & effects.WRITING:
            self._read(path)

    def _read(self, path: Any) -> None:
        if isinstance(path, int):
            return
        name = os.fsdecode(path)
        if not os.path.isabs(name) or name.startswith(self.scratch):
            self.used_files = self.used_files or not name.endswith((".py", ".pyc", ">"))
        elif os.path.dirname(name.rstrip("/\\")) in ("", os.sep):
            # An invented path such as "/" shows this machine, which no test should pin.
            self.read_elsewhere = True

    def _wrap_unaudited(self) -> None:
        """These raise no audit event."""

        def start_program(*_: object) -> None:
            if sys._getframe(2).f_globals["__name__"] != "subprocess":
                self._refuse(effects.PROGRAM, "start", "multiprocessing")

        checks: list[tuple[str, str, Callable[..., None]]] = [
            ("_posixsubprocess", "fork_exec", start_program),
            ("os", "write", lambda descriptor, *_: self._open(descriptor, 0) if descriptor > 2 else None),
            ("os", "close", lambda descriptor: self._open(descriptor, 0)),
        ]
        for module, name, check in checks:
            with suppress(ImportError, AttributeError):
                owner = importlib.import_module(module)
                setattr(owner, name, _checked(getattr(owner, name), check))


def _is_open(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True


def _checked(function: Callable[..., Any], check: Callable[..., None]) -> Callable[..., Any]:
    def checked(*args: Any, **options: Any) -> Any:
        check(*(args or options.values()))
        return function(*args, **options)

    return checked
