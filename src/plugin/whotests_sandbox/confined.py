"""The policy for invented calls and a model's tests: they may change nothing outside their scratch folder."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from types import FrameType

from . import fence
from .allowance import is_allowed
from .effects import FILE, Effect, is_within
from .hook import Denied, Hook


class Confinement:
    """Where there is a fence, making one forks: the caller goes on in the child, under its parent."""

    def __init__(self, scratch: str, allowed: Sequence[str], wants_fence: bool) -> None:
        self.scratch, self._allowed = os.path.realpath(scratch), allowed
        self.why_unfenced = fence.why_absent(wants_fence)
        self._on_effect: Callable[[Effect, bool], None] = lambda *_: None
        self._reports: Sequence[int] = ()
        if self.why_unfenced:
            return
        supervisor = fence.Supervisor()
        self._entrance = supervisor.entrance
        self._reports, reporting = zip(os.pipe2(os.O_NONBLOCK), os.pipe2(os.O_NONBLOCK))
        if pid := fence.fork():
            supervisor.start(lambda effect: self._report(effect, *reporting))
            os._exit(os.waitpid(pid, 0)[1] and 1)
        supervisor.close_in_child()
        fence.end_with_parent()

    def _admits(self, effect: Effect) -> bool:
        is_scratch = effect.kind == FILE and is_within(os.path.dirname(effect.target), self.scratch)
        return is_scratch or is_allowed(effect, self._allowed)

    def _report(self, effect: Effect, admitted: int, refused: int) -> bool:
        is_admitted = self._admits(effect)
        line = json.dumps([effect.kind, effect.verb, effect.target[:300], is_admitted]).encode() + b"\n"
        # Refusals have a pipe of their own, so that a flood of admitted effects cannot crowd them out.
        with contextlib.suppress(BlockingIOError):
            os.write(admitted if is_admitted else refused, line)
        return is_admitted

    def enter(self, on_effect: Callable[[Effect, bool], None]) -> None:
        """Holds for the rest of the process. `on_effect` gets each effect, and whether it is admitted."""
        self._on_effect = on_effect
        if not self.why_unfenced:
            fence.enter(self._entrance)
        hook = Hook(not self.why_unfenced)
        hook.install()
        hook.check = self.check

    def check(self, effect: Effect, _: FrameType | None = None) -> None:
        is_admitted = self._admits(effect)
        self._on_effect(effect, is_admitted)
        if not is_admitted:
            why = f", and there is no kernel fence to watch it ({self.why_unfenced})" * bool(effect.unseen)
            raise Denied(f"WhoTests blocked this: it would {effect.verb} {effect.target}{why}")

    def hear_fence(self) -> None:
        """Passes on what the fence has seen since the last call."""
        for pipe in self._reports:
            with contextlib.suppress(OSError):
                # Each line was written whole, and no pipe holds more than this.
                for kind, verb, target, is_admitted in map(json.loads, os.read(pipe, 1 << 16).splitlines()):
                    self._on_effect(Effect(kind, verb, target), is_admitted)
