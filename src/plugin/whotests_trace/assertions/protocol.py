"""What a job is asked about assertions, and answers. src/verify/assertions/protocol.ts declares the same."""

from __future__ import annotations

from typing import TypedDict


class Edit(TypedDict):
    path: str
    #: The new line follows this one, or takes its place.
    line: int
    replaces: bool
    #: With its indentation, and no line break.
    text: str


class Request(TypedDict):
    #: The tests run with this edit. Without one, they are observed.
    edit: Edit | None


class Place(TypedDict):
    line: int
    replaces: bool
    indent: str
    #: Each line that would pass there every time, with its rank. The lowest is the best to assert.
    facts: dict[str, int]


class Observation(TypedDict):
    """Of one test function, in all of its cases that ran."""

    path: str
    tests: list[str]
    places: list[Place]
    #: The project's files that were waiting for an answer from the clock.
    readClock: list[str]
    usedSets: bool


class Answer(TypedDict):
    observations: list[Observation]
    isEdited: bool
