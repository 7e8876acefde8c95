"""Puts calls into a test function that report its variables, and the values of its expressions."""

from __future__ import annotations

import ast
from typing import NamedTuple

from .function_source import FunctionSource

#: The built-in function that the calls go to. It takes a probe's number and a value, and returns the value.
PROBE = "__whotests_saw__"
#: What a probe is given: the variables, the value of an expression, or what `pytest.raises` has caught.
VARIABLES, VALUE, RAISED = range(3)

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_OWN_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.JoinedStr)
_CAUGHT = "__whotests_caught__"
_LONGEST_EXPRESSION = 90


class Probe(NamedTuple):
    kind: int
    #: An assertion about what it reports follows this line, or takes its place.
    line: int
    replaces: bool
    indent: str
    #: For `VALUE`, the expression. For `RAISED`, the `with` line up to the end of its last argument.
    text: str = ""


def add_probes(source: FunctionSource, tree: ast.Module, probes: list[Probe]) -> None:
    """Changes the tree, and adds its probes to the list."""
    function = next(node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS))
    function.body = _Rewriter(source, probes).block(function.body)


class _Rewriter:
    def __init__(self, source: FunctionSource, probes: list[Probe]) -> None:
        self._source, self._probes = source, probes

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        rewritten: list[ast.stmt] = []
        for statement, following in zip(statements, [*statements[1:], None]):
            last = statement.end_lineno or statement.lineno
            indent = self._source.line(statement.lineno)[: statement.col_offset]
            has_own_lines = indent.isspace() and not (following and following.lineno == last)
            rewritten.append(statement)
            if not has_own_lines or isinstance(statement, (*_FUNCTIONS, ast.Import, ast.ImportFrom)):
                continue
            after = Probe(VARIABLES, last, False, indent)
            if not isinstance(statement, ast.ClassDef):
                rewritten += self._inside(statement, after)
            if not isinstance(statement, ast.Assert) or following is None:
                variables = ast.Call(ast.Name("locals", ast.Load()), [], [])
                rewritten.append(ast.copy_location(ast.Expr(self._call(after, variables)), statement))
        return rewritten

    def _inside(self, statement: ast.stmt, after: Probe) -> list[ast.stmt]:
        """Rewrites its blocks and expressions. Gives the statements to put after it."""
        if isinstance(statement, ast.Assert):
            statement.test = self._expression(statement.test, after, is_operand=True)
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            self._parts(statement.value, after)
        elif isinstance(statement, ast.Expr):
            # A call that is alone on its line can become the assertion, and is then not made twice.
            is_alone = self._is_one_line(statement, statement.value, "")
            probe = after._replace(replaces=is_alone)
            statement.value = self._expression(statement.value, after, own=probe)
        for holder in (statement, *getattr(statement, "handlers", ())):
            for name in ("body", "orelse", "finalbody"):
                if getattr(holder, name, None):
                    setattr(holder, name, self.block(getattr(holder, name)))
        return self._raises(statement, after) if isinstance(statement, ast.With) else []

    def _raises(self, statement: ast.With, after: Probe) -> list[ast.stmt]:
        """`with pytest.raises(Error):` gives its exception no name, so only `match=` can check it."""
        item = statement.items[0]
        call = item.context_expr
        if (
            not isinstance(call, ast.Call)
            or ast.unparse(call.func) not in ("pytest.raises", "raises")
            or (len(call.args), call.keywords, item.optional_vars) != (1, [], None)
            or not self._is_one_line(statement, call, ":")
        ):
            return []
        item.optional_vars = ast.Name(_CAUGHT, ast.Store())
        text = self._source.line(statement.lineno).strip().removesuffix(":").rstrip()[:-1].rstrip(", ")
        probe = Probe(RAISED, statement.lineno, True, after.indent, text)
        return [ast.copy_location(ast.Expr(self._call(probe, ast.Name(_CAUGHT, ast.Load()))), statement)]

    def _is_one_line(self, statement: ast.stmt, last: ast.expr, ending: str) -> bool:
        rest = self._source.line(statement.lineno).encode()[last.end_col_offset :]
        return last.end_lineno == statement.lineno and rest.strip() == ending.encode()

    def _expression(
        self, node: ast.expr, after: Probe, is_operand: bool = False, own: Probe | None = None
    ) -> ast.expr:
        text = self._text_of(node)
        is_read = isinstance(node, (ast.Attribute, ast.Subscript, ast.BinOp))
        is_private = isinstance(node, ast.Attribute) and node.attr.startswith("_")
        is_assertion = isinstance(node, ast.Call) and ast.unparse(node.func).startswith("self.assert")
        is_wanted = isinstance(node, (ast.Call, ast.Await)) or (is_operand and is_read and not is_private)
        self._parts(node, after, is_assertion or (is_operand and not is_wanted))
        if not is_wanted or is_assertion or len(text) > _LONGEST_EXPRESSION:
            return node
        text = f"({text})" if isinstance(node, (ast.Await, ast.BinOp)) else text
        return ast.copy_location(self._call((own or after)._replace(kind=VALUE, text=text), node), node)

    def _parts(self, node: ast.AST, after: Probe, are_operands: bool = False) -> None:
        if isinstance(node, ast.Await):
            node = node.value  # What is awaited is of no interest until it has been.
        for name, value in [] if isinstance(node, _OWN_SCOPES) else ast.iter_fields(node):
            parts = [
                self._part(each, after, are_operands and name != "func")
                for each in (value if isinstance(value, list) else [value])
            ]
            setattr(node, name, parts if isinstance(value, list) else parts[0])

    def _part(self, node: object, after: Probe, is_operand: bool) -> object:
        if isinstance(node, ast.keyword):
            self._parts(node, after)
        return self._expression(node, after, is_operand) if isinstance(node, ast.expr) else node

    def _text_of(self, node: ast.expr) -> str:
        if node.end_lineno != node.lineno:
            return ast.unparse(node)
        return self._source.line(node.lineno).encode()[node.col_offset : node.end_col_offset].decode()

    def _call(self, probe: Probe, value: ast.expr) -> ast.Call:
        self._probes.append(probe)
        return ast.Call(ast.Name(PROBE, ast.Load()), [ast.Constant(len(self._probes) - 1), value], [])
