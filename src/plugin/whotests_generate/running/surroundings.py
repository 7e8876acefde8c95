"""Notices code that reads the command line or the environment, which differ wherever its test will run."""

import os
import sys
from types import FrameType
from typing import Any

from ..cases.values import quoted

PROGRAM = "program"
LOOKUPS = ("os", "collections.abc", "_collections_abc")


class Surroundings:
    def __init__(self, package: str) -> None:
        # The statements that give a test the same surroundings.
        self.patches: set[str] = set()
        # It read a variable that is set here, such as PATH.
        self.saw_machine = False
        surroundings, read = self, type(os.environ).__getitem__

        class Arguments(list[str]):
            def __getitem__(self, at: Any) -> Any:
                len(self)
                return super().__getitem__(at)

            def __len__(self) -> int:
                surroundings.patches.add(f'monkeypatch.setattr("sys.argv", ["{PROGRAM}"])')
                return super().__len__()

        def read_variable(environment: Any, name: Any) -> Any:
            frame: FrameType | None = sys._getframe(1)
            # Find the caller of `os.getenv` or `get`. What a library reads seldom shows in the result.
            while frame and frame.f_globals.get("__name__") in LOOKUPS:
                frame = frame.f_back
            ours = frame and str(frame.f_globals.get("__name__")).partition(".")[0] == package
            try:
                value = read(environment, name)
            except KeyError:
                if ours:
                    self.patches.add(f"monkeypatch.delenv({quoted(name)}, raising=False)")
                raise
            self.saw_machine |= bool(ours)
            return value

        type(os.environ).__getitem__ = read_variable  # type: ignore[method-assign]
        self._arguments = Arguments

    def reset(self) -> None:
        sys.argv = self._arguments([PROGRAM])
        self.patches, self.saw_machine = set(), False
