"""Rewrites a module so that running it tells which statements and branches ran, and what was compared."""

from __future__ import annotations

import ast
import builtins
import datetime
from types import CodeType
from typing import Any, NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
CLOCKS = {"now", "utcnow", "today", "time", "time_ns"}
LATER = datetime.timedelta(days=439, hours=7, minutes=13, seconds=17)


class Probe(NamedTuple):
    line: int
    # "line" is a statement. "branch" is an arm that has no statement. "part" is within an expression.
    kind: str
    # The line of the outermost `def` around it; 0 outside functions.
    function: int


class Probes(ast.NodeTransformer):
    def __init__(self) -> None:
        self.all: list[Probe] = []
        self.hit: set[int] = set()
        self.reraises: set[int] = set()
        # The last value of each operand. An operand in `compared` was compared with the one after it.
        self.operands: dict[int, Any] = {}
        self.compared: set[int] = set()
        self.later = False
        self._function = 0
        self._slots = 0

    def compile(self, source: str, filename: str) -> CodeType:
        hooks = {"_wt_hit": self.hit.add, "_wt_operand": self._operand, "_wt_clock": self._clock}
        vars(builtins).update(hooks)
        return compile(self.visit(ast.parse(source, filename)), filename, "exec", dont_inherit=True)

    def lines(self, probes: frozenset[int]) -> set[int]:
        return {self.all[probe].line for probe in probes if self.all[probe].kind == "line"}

    def _operand(self, slot: int, value: Any) -> Any:
        self.operands[slot] = value
        return value

    def _clock(self, value: Any) -> Any:
        """Shifts the date, so that a test that depends on today's date fails now and is dropped."""
        if self.later and isinstance(value, datetime.date):
            return value + LATER
        if self.later and type(value) in (int, float) and value > 1e9:
            return value + int(LATER.total_seconds()) * (10**9 if value > 1e17 else 1)
        return value

    def _probe(self, at: ast.AST, kind: str) -> ast.expr:
        self.all.append(Probe(at.lineno, kind, self._function))  # type: ignore[attr-defined]
        return _call("_wt_hit", at, len(self.all) - 1)

    def _statement(self, at: ast.AST, kind: str) -> ast.stmt:
        return ast.copy_location(ast.Expr(self._probe(at, kind)), at)

    def _part(self, value: ast.expr) -> ast.expr:
        return ast.copy_location(ast.BoolOp(ast.Or(), [self._probe(value, "part"), value]), value)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        outer = self._function
        if isinstance(node, FUNCTIONS):
            self._function = outer or node.lineno
        for field, value in ast.iter_fields(node):
            # Annotations may be kept as text, and patterns allow no calls.
            if field in ("annotation", "returns", "pattern", "type_params"):
                continue
            if isinstance(value, ast.AST):
                setattr(node, field, self.visit(value))
            elif isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(node, field, self._block(value))
            elif isinstance(value, list):
                value[:] = [self.visit(item) if isinstance(item, ast.AST) else item for item in value]
        if isinstance(node, (ast.If, ast.For, ast.AsyncFor, ast.While)) and not node.orelse:
            node.orelse = [self._statement(node, "branch")]
        elif isinstance(node, ast.ExceptHandler):
            node.body.insert(0, self._statement(node, "line"))
        elif type(node).__name__ == "match_case":
            node.body.insert(0, self._statement(node.pattern, "line"))  # type: ignore[attr-defined]
        self._function = outer
        return node

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for statement in statements:
            docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
            if not (docstring and not block) and getattr(statement, "module", "") != "__future__":
                decorators = getattr(statement, "decorator_list", [])
                block += [self._statement(each, "line") for each in (*decorators, statement)]
                if isinstance(statement, ast.Raise) and statement.exc is None:
                    self.reraises.add(len(self.all) - 1)
            block.append(self.visit(statement))
        return block

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        node.body, node.orelse = self._part(node.body), self._part(node.orelse)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        node.values[1:] = map(self._part, node.values[1:])
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if self._function and not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            first, self._slots = self._slots, self._slots + len(node.ops) + 1
            self.compared.update(range(first, self._slots - 1))
            operands = enumerate((node.left, *node.comparators), first)
            node.left, *node.comparators = (_call("_wt_operand", each, slot, each) for slot, each in operands)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        return _call("_wt_clock", node, node) if last_name(node.func) in CLOCKS else node


def last_name(node: ast.AST) -> str:
    """`b` for both `b` and `a.b`; empty for anything else."""
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _call(name: str, at: ast.AST, *arguments: int | ast.expr) -> ast.expr:
    args = [
        ast.copy_location(ast.Constant(each), at) if isinstance(each, int) else each for each in arguments
    ]
    return ast.copy_location(ast.Call(ast.copy_location(ast.Name(name, ast.Load()), at), args, []), at)
