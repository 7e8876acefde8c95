"""Works out a code object's arcs from the events that it has had, each of which is reported only once.

An arc is a pair of lines that ran one after the other in a frame. As in coverage.py, the code's first line,
negated, stands for its entry and its exit. Most lines can follow only one other line, so seeing the line is
enough. A line that can follow several is a *join*, and other events tell which way it was reached.
"""

from __future__ import annotations

import builtins
from bisect import bisect_right
from opcode import opmap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Iterator
    from types import CodeType

    Arc = tuple[int, int]
    #: Twice an instruction's offset plus one of the kinds below, or the arc that an exception took.
    Event = int | Arc
    #: The offset of the instruction before, and the event that reports the step, if Python has one.
    Step = tuple[int, int | None]
    #: A line before a join, the events that each show it ran, and the exceptions that may have ended it.
    Source = tuple[int, tuple[int, ...], tuple[int, ...]]

# This code runs in the middle of tests, which may have patched a builtin.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

# A line or a handler began there; it jumped, returned or resumed; it did not jump; its block raised.
REACHED, TAKEN, NOT_TAKEN, RAISED = range(4)

# What an operation does, for those that do more than go on to the next.
BRANCHES, JUMPS, JUMPS_UNSEEN, SENDS, RESUMES, RETURNS, RAISES = range(1, 8)
_NAMES = {
    BRANCHES: "FOR_ITER POP_JUMP_IF_TRUE POP_JUMP_IF_FALSE POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE",
    JUMPS: "JUMP_FORWARD JUMP_BACKWARD",
    JUMPS_UNSEEN: "JUMP_BACKWARD_NO_INTERRUPT",
    SENDS: "SEND",
    RESUMES: "RESUME",
    RETURNS: "RETURN_VALUE RETURN_CONST",
    RAISES: "RAISE_VARARGS RERAISE",
}
_EFFECTS = {
    opmap[name]: effect for effect, names in _NAMES.items() for name in names.split() if name in opmap
}
_IS_SPECIAL = bytes(operation in _EFFECTS for operation in range(256))
_BACKWARD = (opmap["JUMP_BACKWARD"], opmap["JUMP_BACKWARD_NO_INTERRUPT"])
CACHE, EXTENDED_ARG, YIELD_VALUE = opmap["CACHE"], opmap["EXTENDED_ARG"], opmap["YIELD_VALUE"]
POP_ITER = opmap.get("POP_ITER")


class ControlFlow:
    """A *block* is a run of instructions on one line, which is entered at its start and left at its end."""

    def __init__(self, code: CodeType) -> None:
        self.filename = code.co_filename
        self.outside = -code.co_firstlineno
        #: The event for each line that can begin at one offset alone.
        self.line_events: dict[int, int | None] = {}
        #: For each branch that some join needs: where it goes on, and which of its two events are needed.
        self.branches: dict[int, tuple[int, tuple[int, ...]]] = {}
        self._bytes = code.co_code
        self._certain: dict[Event, Arc] = {}
        self.joins: dict[Event, tuple[int, tuple[Source, ...]]] = {}
        self._returns: list[int] = []
        self._line_starts, _, self._lines = zip(*[(0, 0, None), *code.co_lines()])
        self._first = self._bytes[::2].index(opmap["RESUME"]) * 2
        self._steps = self._find_steps()
        self._blocks = tuple(sorted(self._steps))
        for block in self._blocks:
            self._add_block(block)
        for at in self._returns:
            self._add_entries(2 * at + TAKEN, self.outside, [(at, None)])
        # What stays is tuples of numbers, which the garbage collector does not go through.
        del self._steps, self._returns

    def line_at(self, offset: int) -> int | None:
        """None for the instructions that the compiler adds."""
        if offset <= self._first:
            return self.outside
        line: int | None = self._lines[bisect_right(self._line_starts, offset) - 1]
        return line

    def block_of(self, offset: int) -> int:
        return self._blocks[bisect_right(self._blocks, offset) - 1]

    def waits_at(self, offset: int) -> bool:
        return self._bytes[offset] == YIELD_VALUE or _EFFECTS.get(self._bytes[offset]) == RESUMES

    def line_of_handler(self, offset: int) -> int | None:
        """None for one that only cleans up and raises again."""
        while self.line_at(offset) is None and self._bytes[offset] not in _EFFECTS:
            offset += 2
        return self.line_at(offset)

    def arcs(self, events: Iterable[Event], seen: Container[Event]) -> set[Arc]:
        """Those that `events` end. `seen` has all events of the same time, these too."""
        arcs: set[Arc] = set()
        lines = set()
        for event in events:
            if isinstance(event, tuple):
                arcs.add(event)
            elif event in self._certain:
                arcs.add(self._certain[event])
            else:
                join, sources = self.joins.get(event, (0, ()))
                arcs.update((before, join) for before in _lines_before(join, sources, seen))
                if event & 3 == REACHED and (line := self.line_at(event >> 1)):
                    lines.add(line)
        # The way to a line may have been seen just before the last test phase ended.
        return arcs | {(line, line) for line in lines.difference(to for _, to in arcs)}

    def _find_steps(self) -> dict[int, list[Step]]:
        """The steps into each block. A handler has none."""
        code, special = self._bytes, self._bytes[::2].translate(_IS_SPECIAL)
        steps: dict[int, list[Step]] = {}
        ends = set()
        at = self._first
        while at >= 0:
            effect, after = _EFFECTS[code[at]], self._after(at)
            ends.add(after)
            steps.setdefault(after, [])
            if effect == BRANCHES:
                steps[after].append((at, 2 * at + NOT_TAKEN))
            elif effect in (SENDS, RESUMES):
                steps[after].append((at, 2 * at + TAKEN if effect == RESUMES else None))
            elif effect == RETURNS:
                self._returns.append(at)
            if effect <= SENDS:
                distance = 2 * self._argument(at)
                target = after - distance if code[at] in _BACKWARD else after + distance
                steps.setdefault(target, []).append((at, 2 * at + TAKEN if effect <= JUMPS else None))
                line = self.line_at(at)
                if effect == JUMPS and target < at and line and line == self.line_at(target):
                    # A trace function is told of a loop within one line too.
                    self._certain[2 * at + TAKEN] = (line, line)
            at = 2 * special.find(1, after // 2)
        for start in {*steps, *self._line_starts} - ends:
            if start > self._first:
                steps.setdefault(start, []).append((start - 2, None))
        steps.pop(len(code), None)
        return steps

    def _after(self, at: int) -> int:
        at += 2
        while at < len(self._bytes) and self._bytes[at] == CACHE:
            at += 2
        return at

    def _argument(self, at: int) -> int:
        code = self._bytes
        return code[at + 1] | (self._argument(at - 2) << 8 if code[at - 2] == EXTENDED_ARG else 0)

    def _add_block(self, block: int) -> None:
        line, steps, event = self.line_at(block), self._steps[block], 2 * block
        if line is None:
            return
        # Python reports a line after another line, and may after a generator has resumed.
        entries = [step for step in steps if self.line_at(step[0]) != line or self._resumes(step[0])]
        if steps and not entries:
            return
        self.line_events[line] = None if line in self.line_events else event
        self._add_entries(event, line, entries)

    def _add_entries(self, event: int, line: int, entries: list[Step]) -> None:
        if len(entries) == 1 and (before := self.line_at(entries[0][0])) is not None:
            self._certain[event] = (before, line)
            if line > 0 and self._bytes[entries[0][0]] == POP_ITER:
                # Python 3.14 may not report the line after a loop that never goes round.
                ends = (step for _, step in self._steps[self.block_of(entries[0][0])] if step)
                self._certain.update(dict.fromkeys(ends, (before, line)))
            return
        sources = tuple(source for step in entries for source in self._sources(step, set()))
        self.joins[event] = (line, sources)
        for origin, step in entries:
            if step is not None and (before := self.line_at(origin)) and before != line:
                self._certain[step] = (before, line)
        for sign in (sign for _, signs, _ in sources for sign in signs if sign & 3 != REACHED):
            if _EFFECTS.get(self._bytes[at := sign >> 2 << 1]) == BRANCHES:
                after, needed = self.branches.get(at) or (self._after(at), ())
                self.branches[at] = (after, tuple({*needed, sign}))

    def _resumes(self, offset: int) -> bool:
        return _EFFECTS.get(self._bytes[offset]) == RESUMES and offset + 2 in self._steps

    def _sources(self, step: Step, visited: set[int]) -> Iterator[Source]:
        origin, event = step
        line, block = self.line_at(origin), self.block_of(origin)
        if line is not None and event is not None:
            yield line, (event,), ()
        elif line is not None:
            blocks: set[int] = set()
            signs = tuple(self._signs(block, blocks))
            yield line, signs, tuple(2 * each + RAISED for each in blocks)
        elif block not in visited:
            visited.add(block)
            for earlier in self._steps[block]:
                yield from self._sources(earlier, visited)

    def _signs(self, block: int, visited: set[int]) -> Iterator[int]:
        """The events after which a block runs, unless one of the blocks in `visited` raises."""
        waiting = [block]
        while waiting:
            if (block := waiting.pop()) in visited:
                continue
            visited.add(block)
            line, steps = self.line_at(block), self._steps[block]
            if not steps:
                yield 2 * block
            for origin, event in steps:
                if line is not None and self.line_at(origin) not in (line, None):
                    yield 2 * block
                elif event is not None:
                    yield event
                else:
                    waiting.append(self.block_of(origin))


def _lines_before(join: int, sources: Iterable[Source], seen: Container[Event]) -> list[int]:
    """A line that has raised, and has no jump to report, counts only if no other way led to the join."""
    begun = [(line, raises) for line, signs, raises in sources if any(sign in seen for sign in signs)]
    ended = [line for line, raises in begun if not any(each in seen for each in raises)]
    # The way back from a loop's end does not explain how the loop began.
    return ended if any(line < join for line in ended) else [line for line, _ in begun]
