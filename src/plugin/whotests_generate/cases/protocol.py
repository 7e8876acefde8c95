"""The messages of test generation. src/generate/protocol.ts declares and explains the same ones."""

from __future__ import annotations

from typing import Any, Literal, TypedDict, Union


class MutantText(TypedDict):
    id: int
    line: int
    first: int
    last: int
    text: str


class SeenCall(TypedDict):
    text: str
    imports: dict[str, str]


class Request(TypedDict):
    stage: str
    scratch: str
    keptVariables: str
    allow: list[str]
    root: str
    fence: bool
    module: str
    source: str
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
    alongside: str
    # For tests with the project's fixtures.
    args: list[str]
    turns: str
    testFiles: list[str]
    supportFiles: list[str]
    applicationFiles: list[str]


class Result(TypedDict, total=False):
    """Each stage gives some of these."""

    drafts: list[dict[str, Any]]
    imports: dict[str, str]
    bugs: list[Any]
    blocked: list[Any]
    suspectProbes: list[int]
    survivors: list[int]
    reasons: dict[str, str]
    importable: bool
    exhausted: bool
    rejected: dict[str, str]
    failed: list[int]
    code: str
    tests: list[Any]
    broken: str
    taken: list[str]
    dropped: int
    notes: list[str]


# ruff: noqa: UP013 - one line for each message
Progress = TypedDict("Progress", {"event": Literal["hello", "imported"]})
Sandboxed = TypedDict("Sandboxed", {"event": Literal["sandboxed"], "unfenced": str})
Answer = TypedDict("Answer", {"event": Literal["answer"], "result": Result})
Problem = TypedDict("Problem", {"event": Literal["refusal"], "code": str, "cause": str, "fix": str})
Event = Union[Progress, Sandboxed, Answer, Problem]


class Refusal(Exception):
    """The job cannot be done, for a reason that the user can act on."""

    def __init__(self, code: str, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.problem: Problem = {"event": "refusal", "code": code, "cause": cause, "fix": fix}
