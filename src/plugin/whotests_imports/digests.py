"""Hashes a graph of objects, cycles included, in time that is linear in its size."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

NOTHING: frozenset[str] = frozenset()
#: Among what a value holds, this says that part of its state cannot be read.
OPAQUE = "opaque"
#: Objects in a cycle are told apart by their neighbours up to this distance.
_CYCLE_ROUNDS = 3


class Contents(NamedTuple):
    """One object, without what is inside its parts."""

    label: str
    parts: Sequence[object] = ()
    #: The key of the project's class, function or module that it is, or `OPAQUE`.
    holds: str = ""
    is_ordered: bool = True


class Digest(NamedTuple):
    text: str
    #: The `holds` of everything that the object reaches.
    holds: frozenset[str]


def _hash(text: str) -> str:
    return blake2b(text.encode("utf-8", "backslashreplace"), digest_size=10).hexdigest()


class Digests:
    def __init__(self, contents_of: Callable[[object], Contents]) -> None:
        self._contents_of = contents_of
        self._done: dict[int, Digest] = {}
        # An id is unique only while its object lives.
        self._alive: list[object] = []

    def of(self, root: object) -> Digest:
        """Tarjan's algorithm, without recursion: objects that reach each other are hashed as one."""
        done = self._done
        pending: list[tuple[int, Contents]] = []
        position: dict[int, int] = {}
        lowest: dict[int, int] = {}
        path: list[tuple[int, Iterator[object]]] = [(0, iter([root]))]
        while True:
            key, parts = path[-1]
            for part in parts:
                if id(part) in done:
                    continue
                if id(part) in position:
                    lowest[key] = min(lowest[key], position[id(part)])
                    continue
                self._alive.append(part)
                contents = self._contents_of(part)
                if not contents.parts:
                    holds = frozenset([contents.holds]) if contents.holds else NOTHING
                    done[id(part)] = Digest(_hash(contents.label), holds)
                    continue
                position[id(part)] = lowest[id(part)] = len(pending)
                pending.append((id(part), contents))
                path.append((id(part), iter(contents.parts)))
                break
            else:
                path.pop()
                if not path:
                    return done[id(root)]
                if lowest[key] == position[key]:
                    self._finish(dict(pending[position[key] :]))
                    del pending[position[key] :]
                else:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[key])

    def _finish(self, group: dict[int, Contents]) -> None:
        done = self._done
        texts = dict.fromkeys(group, "")

        def text_of(contents: Contents) -> str:
            parts = [texts[id(part)] if id(part) in group else done[id(part)].text for part in contents.parts]
            return _hash(f"{contents.label}\0{','.join(parts if contents.is_ordered else sorted(parts))}")

        for _ in range(_CYCLE_ROUNDS if len(group) > 1 else 1):
            texts = {key: text_of(contents) for key, contents in group.items()}
        whole = _hash("".join(sorted(texts.values()))) if len(group) > 1 else ""
        inner = {
            done[id(part)].holds for each in group.values() for part in each.parts if id(part) not in group
        }
        inner.update(frozenset([each.holds]) for each in group.values() if each.holds)
        inner.discard(NOTHING)
        holds = inner.pop() if len(inner) == 1 else NOTHING.union(*inner)
        for key, text in texts.items():
            done[key] = Digest(text + whole, holds)
