"""What Node sends on stdin, and the way back. src/generate/protocol.ts is the other side."""

from __future__ import annotations

import json
import os
import sys
from typing import Any, TypedDict


class MutantText(TypedDict):
    """Lines `first` to `last` replaced by `text`. It can only show in a test that runs `line`."""

    id: int
    line: int
    first: int
    last: int
    text: str


class SeenCall(TypedDict):
    """A call that an existing test made, as source, and the imports that this source needs."""

    text: str
    imports: dict[str, str]


class Request(TypedDict):
    stage: str
    scratch: str
    # A regular expression for the environment variables that the user's code may see.
    keptVariables: str
    # The `sandbox-allow` setting, the folder that its paths start from, and whether to use the fence.
    allow: list[str]
    root: str
    fence: bool
    module: str
    source: str
    # Relative to the folder that the process starts in. Without a path, the source is all there is.
    path: str | None
    importRoot: str
    testPath: str
    importSeconds: float
    focus: list[int] | None
    wantedLines: list[int]
    mutants: list[MutantText]
    seen: list[SeenCall]
    edgeCases: bool
    seed: int
    seconds: float
    # What earlier stages found.
    drafts: list[dict[str, Any]]
    imports: dict[str, str]
    suspectProbes: list[int]
    proposal: str
    order: str


class Refusal(Exception):
    """The job cannot be done, for a reason that the user can act on."""

    def __init__(self, code: str, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.problem = {"code": code, "cause": cause, "fix": fix}


class Channel:
    """Takes the standard streams for itself, so that what the user's code prints or reads goes nowhere."""

    def __init__(self) -> None:
        self.request: Request = json.loads(sys.stdin.buffer.readline())
        self._out = os.fdopen(os.dup(1), "w", encoding="ascii")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        os.close(nowhere)

    def send(self, **message: object) -> None:
        self._out.write(json.dumps(message) + "\n")
        self._out.flush()
