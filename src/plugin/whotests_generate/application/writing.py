"""Writes the chosen candidates as one file, and has pytest confirm it."""

from __future__ import annotations

import ast
import random
import re
from collections.abc import Callable, Sequence
from typing import Any

from ..cases.formatting import lay_out
from ..writing.imports import import_block
from .searching.trials import Candidate
from .session.project import Project

ORDERS: list[Callable[[list[Any]], list[Any]]] = [
    list,
    lambda items: items[::-1],
    lambda items: random.Random(0).sample(items, len(items)),
]
_MOST_ROUNDS = 3


class TestFile:
    __test__ = False

    def __init__(self, project: Project, module: str, candidates: Sequence[Candidate]) -> None:
        #: By the name that pytest gives each.
        self.tests: dict[tuple[str, str], Candidate] = {}
        groups: dict[object, tuple[str, list[list[str]], Candidate]] = {}
        for candidate in candidates:
            script, (stem, detail) = candidate.script, candidate.target.name(candidate)
            key = (stem, script.bases, script.set_up) if script.bases else len(groups)
            if key not in groups:
                title = _unused(
                    f"{stem.title().replace('_', '')}TestCase", [each[0] for each in groups.values()], ""
                )
                groups[key] = (title if script.bases else "", [], candidate)
            holder = groups[key][0]
            wanted = f"test_{detail or stem}" if holder else f"test_{stem}_{detail}".rstrip("_")
            name = _unused(wanted, [test for each, test in self.tests if each == holder], "_")
            self.tests[holder, name] = candidate
            groups[key][1].append(script.test(name, candidate.written))
        blocks = [
            first.script.in_class(title, tests) if title else tests[0]
            for title, tests, first in groups.values()
        ]
        body = "\n\n\n".join("\n".join(each) for each in blocks)
        for name, source in reversed(project.helpers.items()):
            body = f"{source}\n\n\n{body}" if re.search(rf"\b{name}\(", body) else body
        used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
        imports = import_block([each for name, each in project.names.imports.items() if name in used], module)
        heading = '"""These tests pin today\'s behaviour: check the values."""'
        self.code = "\n\n".join(filter(None, [heading, imports])) + f"\n\n\n{lay_out(body)}\n"
        self.collected = list(dict.fromkeys(holder or name for holder, name in self.tests))


def confirm(
    project: Project, module: str, candidates: Sequence[Candidate], tidy: Callable[[str], str]
) -> TestFile | None:
    """Drops what fails, until the file passes in every order."""
    for _ in range(_MOST_ROUNDS):
        if not candidates:
            break
        file = TestFile(project, module, candidates)
        failed: set[Candidate] = set()
        for order in ORDERS:
            outcomes = project.runner.run_file(file.code, file.collected, order)
            failed = {file.tests[each.name] for each in outcomes if not each.passed}
            project.failures += [each for each in outcomes if not each.passed]
            if failed:
                break
        else:
            file.code = tidy(file.code)
            return file
        candidates = [each for each in candidates if each not in failed]
    return None


def _unused(name: str, taken: Sequence[str], separator: str) -> str:
    return next(
        each
        for each in (name, *(f"{name}{separator}{at}" for at in range(2, len(taken) + 3)))
        if each not in taken
    )
