"""The policy for changed code: it may do what the same tests did with unchanged code, and no more.

What tests did is kept as rules, short texts such as `file /app/out.json` or `connect localhost:5432`.
"""

from __future__ import annotations

import errno
import functools
import hashlib
import re
from collections.abc import Callable
from types import FrameType
from typing import Any, TypedDict

from whotests_core.unpatched import os

from .allowance import is_allowed
from .effects import CONNECT, DATABASE, FILE, LISTEN, PROGRAM, Effect, is_within
from .hook import HOOKED_PYTHON, Denied
from .processes import read_proc
from .undo import UndoLog

#: Python and Hypothesis carry on when they cannot write these. A mutant's entries would outlive it.
_CACHE_FOLDERS = frozenset(["__pycache__", ".hypothesis"])
_FIRST_FREE_PORT = 32768
_FREE_PORTS = "free-ports"


class Terms(TypedDict):
    """What one job may do."""

    #: None for unchanged code whose effects are being learned.
    rules: list[str] | None
    #: No other job runs meanwhile.
    alone: bool
    #: The addresses of the servers on which it has databases of its own, and what their names start with.
    own: list[str]


class Setting(TypedDict):
    """What all jobs of one lane share."""

    root: str
    #: Holds the undo log and the locks.
    folder: str
    #: Our own files lie beside it, and are named after it: `scratch.log`.
    scratch: str
    allowed: list[str]
    fenced: bool


class Blocked(BaseException):
    """Not an Exception, so that code which handles its own errors stops too."""


class LearnedPolicy:
    """Each layer, in each process, has its own. They share the undo log."""

    def __init__(self, setting: Setting, terms: Terms, note: Callable[..., None], saves: bool) -> None:
        """`saves` is for the layer that sees the most: it fills the undo log."""
        self._setting, self._alone, self._note, self._saves = setting, terms["alone"], note, saves
        self._is_learning = terms["rules"] is None
        self._rules = set(terms["rules"] or ())
        self._own = terms["own"]
        self._log = UndoLog(setting["folder"])
        self._earlier_ports = _listening_ports() if _FREE_PORTS in self._rules else set()
        self.has_blocked = False

    def check(self, place_of: Callable[[FrameType], str], effect: Effect, frame: FrameType) -> None:
        """For the audit hook."""
        if self.admits(effect, functools.partial(place_of, frame)):
            return
        if is_cache(effect):
            raise Denied(errno.EACCES, "Permission denied", effect.target)
        raise Blocked(f"WhoTests blocked this: it would {effect.verb} {effect.target}")

    def admits(self, effect: Effect, place: Callable[[], str] = str) -> bool:
        scratch, target = self._setting["scratch"], effect.target
        if effect.kind in (FILE, CONNECT) and is_within(target, scratch):
            return True
        if effect.kind == FILE and target.startswith(scratch + "."):
            return True
        if is_cache(effect):
            return False
        if effect.kind == PROGRAM and effect.detail == HOOKED_PYTHON:
            return True
        if (effect.kind == CONNECT and target in self._own) or (
            effect.kind == DATABASE and target.startswith(tuple(self._own))
        ):
            return True
        if is_allowed(effect, self._setting["allowed"]):
            return self._alone or self._block(effect, place(), needsTurn=True)
        if effect.kind == FILE and not self._is_learning and _fails_anyway(effect):
            return True
        has_path = effect.kind in (FILE, CONNECT) and os.path.isabs(target)
        if has_path and self._alone and self._log.is_new(target):
            return True
        rule, wider = self._rules_for(effect)
        if self._is_learning:
            if rule not in self._rules:
                self._rules.add(rule)
                self._note("did", rule, wider)
        elif unseen := self._why_unseen(effect):
            return self._block(effect, place(), unseen=f"{unseen}, and there is no kernel fence to watch it")
        elif rule not in self._rules and not (wider in self._rules and target not in self._earlier_ports):
            return self._block(effect, place(), wider=wider)
        if effect.kind == FILE and self._saves:
            try:
                self._log.save(target, effect.detail, with_contents=effect.verb == "move")
            except OSError as error:
                cause = f"it could not be saved first: {error.strerror}"
                return self._is_learning or self._block(effect, place(), unseen=cause)
        return True

    def _rules_for(self, effect: Effect) -> tuple[str, str | None]:
        """The rule for this very effect, and a wider one for when tests pick a new name each time."""
        kind, target = effect.kind, effect.target
        if kind == FILE:
            is_new = not os.path.lexists(target)
            return f"file {target}", f"new-in {os.path.dirname(target)}" if is_new else None
        if kind in (CONNECT, LISTEN):
            host, _, port = target.rpartition(":")
            is_free = host == "localhost" and int(port) >= _FIRST_FREE_PORT
            return f"{kind} {target}", _FREE_PORTS if is_free else None
        if kind == DATABASE:
            return f"database {target}", "database " + re.sub(r"[0-9a-f_-]{4,}$", "#", target)
        if kind == PROGRAM and not self._setting["fenced"]:
            # Nothing sees what it does, so it must be started just as the unchanged code starts it.
            command = re.sub(re.escape(self._setting["scratch"]) + r"([/\\]tmp\w{8})?", "TMP", effect.detail)
            return f"command {target} {hashlib.sha256(os.fsencode(command)).hexdigest()[:12]}", None
        if kind == PROGRAM and is_within(target, self._setting["scratch"]):
            return f"program {os.path.basename(target)}", None
        return f"{kind} {target}", None

    def _why_unseen(self, effect: Effect) -> str:
        if effect.kind != PROGRAM:
            return effect.unseen
        if self._setting["fenced"]:
            return ""
        words = [effect.target, *effect.detail.partition("\0\0")[0].split("\0")]
        is_script = any(is_within(word, self._setting["scratch"]) and os.path.isfile(word) for word in words)
        return "it is given a file that changed code may have written" if is_script else effect.unseen

    def _block(self, effect: Effect, place: str, **more: Any) -> bool:
        if not self.has_blocked:
            self.has_blocked = True
            root, target = self._setting["root"], effect.target
            if inside := os.path.isabs(target) and is_within(target, root):
                target = os.path.relpath(target, root).replace(os.sep, "/")
            shown = "the workspace" if inside and target == "." else target
            what = {"action": f"{effect.verb} {shown}", "place": place, "inWorkspace": inside}
            self._note("blocked", {**what, **more})
        return False


def is_cache(effect: Effect) -> bool:
    return effect.kind == FILE and not _CACHE_FOLDERS.isdisjoint(effect.target.split(os.sep))


def _fails_anyway(effect: Effect) -> bool:
    """Then the code gets the error that it would get outside the sandbox."""
    makes = effect.verb in ("write", "create", "replace")
    return not os.path.lexists(os.path.dirname(effect.target) if makes else effect.target)


def _listening_ports() -> set[str]:
    """Servers that were there before the job are not the tests' own. Only Linux tells."""
    rows = [row.split() for name in ("tcp", "tcp6") for row in read_proc(f"net/{name}").splitlines()[1:]]
    return {f"localhost:{int(row[1].partition(b':')[2], 16)}" for row in rows if row[3] == b"0A"}
