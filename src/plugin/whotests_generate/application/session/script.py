"""A test before its assertions, and the text of tests."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

INDENT = "    "


class Check(NamedTuple):
    """`assert left operator right`. With no right side, the operator is empty or `not`."""

    left: str
    operator: str = ""
    right: str = ""
    #: The statements that must come before it.
    needs: tuple[str, ...] = ()
    #: It is written only when it catches a mutant that the others do not.
    is_spare: bool = False
    #: What holds instead when the request is refused.
    opposite: Check | None = None

    def expression(self) -> str:
        return (
            f"{self.left} {self.operator} {self.right}"
            if self.right
            else f"{self.operator} {self.left}".strip()
        )

    def statement(self, is_in_class: bool) -> str:
        if not is_in_class:
            return f"assert {self.expression()}"
        if self.right == "None":
            return f"self.assert{'IsNone' if self.operator == 'is' else 'IsNotNone'}({self.left})"
        return f"self.assert{_METHODS[self.operator]}({', '.join(filter(None, (self.left, self.right)))})"


_METHODS = {
    **{"==": "Equal", "!=": "NotEqual", "is": "Is", "is not": "IsNot"},
    **{"in": "In", "not in": "NotIn", "": "True", "not": "False"},
}


@dataclass(frozen=True)
class Script:
    arrange: tuple[str, ...] = ()
    act: tuple[str, ...] = ()
    fixtures: tuple[str, ...] = ()
    #: Those of them that another one brings, and that a test asks for only to use them by name.
    implied: tuple[str, ...] = ()
    #: For a method of a `TestCase`: the bases of its class, and the body of its `setUp`.
    bases: str = ""
    set_up: tuple[str, ...] = ()
    #: Such as the one that makes pytest await it.
    mark: str = ""
    is_async: bool = False

    def function(self, name: str, body: Sequence[str]) -> list[str]:
        parameters = "self" if self.bases else ", ".join(self.fixtures)
        header = f"{'async ' * self.is_async}def {name}({parameters}):"
        return [*[f"@{self.mark}"] * bool(self.mark), header, *indented(body)]

    def in_class(self, name: str, methods: Sequence[Sequence[str]]) -> list[str]:
        members = [*[["def setUp(self):", *indented(self.set_up)]] * bool(self.set_up), *methods]
        return [
            f"class {name}({self.bases}):",
            *indented([line for each in members for line in ("", *each)][1:]),
        ]

    def test(self, name: str, checks: Sequence[Check]) -> list[str]:
        assertions: list[str] = []
        for check in checks:
            assertions += [line for line in check.needs if line not in assertions]
            assertions.append(check.statement(bool(self.bases)))
        paragraphs = [each for each in (self.arrange, self.act, assertions) if each]
        body = _without_unused([line for each in paragraphs for line in ("", *each)][1:])
        words = set(re.findall(r"(?<![\w.])\w+", " ".join(body)))
        fixtures = tuple(each for each in self.fixtures if each in words or each not in self.implied)
        return replace(self, fixtures=fixtures).function(name, body)


def indented(lines: Sequence[str]) -> list[str]:
    return [line and INDENT + line for line in lines]


def _without_unused(lines: list[str]) -> list[str]:
    """An object that only has to exist needs no variable."""
    nodes = ast.walk(ast.parse("\n".join(["async def test():", *indented(lines)])))
    read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return [
        re.sub(r"^( *)(\w+) = ", lambda found: found[0 if found[2] in read else 1], line) for line in lines
    ]
