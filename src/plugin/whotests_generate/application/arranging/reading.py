"""What the source of a view or a function says about the input that it takes."""

from __future__ import annotations

import ast
import inspect
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from whotests_core.swap import first_line

from ...cases.probes import FUNCTIONS, last_name

QUERY, FORM, JSON = "query", "form", "json"
_PLACES = {
    **dict.fromkeys(["GET", "args", "query_params"], QUERY),
    **dict.fromkeys(["POST", "form", "values"], FORM),
    **dict.fromkeys(["data", "json", "get_json", "body"], JSON),
}
_METHODS = ("get", "post", "put", "patch", "delete")


class Key(NamedTuple):
    """A value that a view reads from its request by name."""

    place: str
    name: str
    #: The first line of the statement that reads it.
    line: int
    #: What it is compared with.
    constants: tuple[Any, ...]
    is_number: bool
    is_list: bool
    #: The variable that holds it.
    variable: str


class Definition(NamedTuple):
    #: As WhoTests names it: `Class::method`.
    name: str
    node: Any
    owner: ast.ClassDef | None

    @property
    def lines(self) -> range:
        return range(first_line(self.node), self.node.end_lineno + 1)


class Reading:
    """The module under test."""

    def __init__(self, source: str, path: str) -> None:
        self._path = os.path.realpath(path)
        self._tree = ast.parse(source)
        self.definitions = list(_definitions(self._tree, "", None))

    def definition_of(self, thing: Any, depth: int = 0) -> Definition | None:
        """Looks through decorators, also those that hide what they wrap in a closure."""
        if inspect.isclass(thing):
            path = getattr(inspect.getmodule(thing), "__file__", None) or ""
            named = (each for each in self.definitions if each.name == thing.__qualname__.replace(".", "::"))
            return next(named, None) if os.path.realpath(path) == self._path else None
        code = getattr(thing, "__code__", None)
        inner = [getattr(thing, "__wrapped__", None)]
        if code and depth < 6:
            inner += [each for each in map(_content, thing.__closure__ or ()) if inspect.isfunction(each)]
        found = next(filter(None, (self.definition_of(each, depth + 1) for each in inner if each)), None)
        if code and os.path.realpath(code.co_filename) == self._path and not (found and _is_wrapper(thing)):
            at = (each for each in self.definitions if each.lines[0] == code.co_firstlineno)
            return next(at, found)
        return found

    def reach(self, handler: Definition | None, owner: Definition | None) -> list[Definition]:
        """The handler, the module's functions that it names, and the methods that a framework calls."""
        functions = [each for each in self.definitions if isinstance(each.node, FUNCTIONS)]
        found = [handler] if handler else []
        if owner:
            members = [each for each in functions if each.owner is owner.node]
            found += [each for each in members if _is_hook(each.node) and each not in found]
        for definition in found:
            names = {last_name(node) for node in ast.walk(definition.node)}
            found += [
                each
                for each in functions
                if each.node.name in names
                and each not in found
                and each.owner in (None, definition.owner)
                and (each.owner is None or each.node.name not in _METHODS)
            ]
        return found


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _is_wrapper(function: Any) -> bool:
    return hasattr(function, "__wrapped__") or bool(function.__code__.co_flags & inspect.CO_VARKEYWORDS)


def _is_hook(node: Any) -> bool:
    """Such as `get_queryset` and `form_valid`, as against a handler."""
    handlers = (*_METHODS, "list", "create", "retrieve", "update", "partial_update", "destroy")
    return node.name not in handlers and not any(
        "action" in ast.unparse(each) for each in node.decorator_list
    )


def _definitions(node: ast.AST, prefix: str, owner: ast.ClassDef | None) -> Iterator[Definition]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            yield Definition(prefix + child.name, child, owner)
            inside = child if isinstance(child, ast.ClassDef) else None
            yield from _definitions(child, f"{prefix}{child.name}::", inside)
        elif isinstance(child, ast.stmt):
            yield from _definitions(child, prefix, owner)


def nodes_of(definitions: Sequence[Definition]) -> list[ast.AST]:
    return [node for each in definitions for node in ast.walk(each.node)]


def names_in(definitions: Sequence[Definition]) -> list[str]:
    """Variables, attributes and keywords, in the order of the source. `total__lt` counts as `total`."""
    nodes = sorted(nodes_of(definitions), key=lambda node: getattr(node, "lineno", 0))
    names = [last_name(node) or (node.arg if isinstance(node, ast.keyword) else "") for node in nodes]
    return list(dict.fromkeys(name.split("__")[0] for name in names if name))


def constants_in(definitions: Sequence[Definition]) -> list[Any]:
    found = [node.value for node in nodes_of(definitions) if isinstance(node, ast.Constant)]
    return list(dict.fromkeys(each for each in found if type(each) in (int, float, str)))


def compared_with(definitions: Sequence[Definition], is_it: Any) -> tuple[Any, ...]:
    """The constants that an expression is compared with."""
    found = []
    for node in nodes_of(definitions):
        if isinstance(node, ast.Compare) and any(map(is_it, sides := [node.left, *node.comparators])):
            items = [item for side in sides for item in getattr(side, "elts", [side])]
            found += [(node.lineno, each.value) for each in items if isinstance(each, ast.Constant)]
    return tuple(
        dict.fromkeys(value for _, value in sorted(found, key=lambda each: each[0]) if value is not None)
    )


def keys_of(definitions: Sequence[Definition]) -> list[Key]:
    keys: dict[tuple[str, str], Key] = {}
    for definition in definitions:
        aliases: dict[str, str] = {}
        statements = [node for node in ast.walk(definition.node) if isinstance(node, ast.stmt)]
        for statement in sorted(statements[1:], key=lambda node: node.lineno):
            variable = last_name(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
            if variable and (place := _place_of(statement.value, aliases)):  # type: ignore[attr-defined]
                aliases[variable] = place
            for place, name, node in _reads(statement, aliases):

                def is_it(side: ast.AST, node: ast.AST = node, variable: str = variable) -> bool:
                    is_variable = isinstance(side, ast.Name) and side.id == variable
                    return is_variable or (node in ast.walk(side) and not isinstance(node, ast.Compare))

                text = ast.unparse(node)
                constants = compared_with([definition], is_it)
                is_number = f"int({text}" in ast.unparse(statement) or "type=int" in text
                is_number |= any(
                    type(each) is int for each in constants
                ) or f"int({variable})" in ast.unparse(definition.node)
                key = Key(place, name, statement.lineno, constants, is_number, ".getlist(" in text, variable)
                if earlier := keys.get((place, name)):
                    key = key._replace(line=earlier.line, constants=earlier.constants + constants)
                keys[place, name] = key
    return list(keys.values())


def _reads(statement: ast.stmt, aliases: dict[str, str]) -> Iterator[tuple[str, str, ast.AST]]:
    own = [
        child
        for child in ast.iter_child_nodes(statement)
        if not isinstance(child, (ast.stmt, ast.excepthandler))
    ]
    for node in (each for child in own for each in ast.walk(child)):
        holder: ast.AST | None = None
        if isinstance(node, ast.Subscript):
            holder, key = node.value, node.slice
        elif isinstance(node, ast.Call) and last_name(node.func) in ("get", "getlist", "pop") and node.args:
            holder, key = getattr(node.func, "value", None), node.args[0]
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
            holder, key = node.comparators[0], node.left
        place = _place_of(holder, aliases) if holder else None
        if place and isinstance(key, ast.Constant) and isinstance(key.value, str):
            yield place, key.value, node


def _place_of(node: ast.AST, aliases: dict[str, str]) -> str | None:
    if isinstance(node, ast.Name):
        return aliases.get(node.id)
    if isinstance(node, ast.Attribute):
        return _PLACES.get(node.attr) if last_name(node.value) == "request" else None
    if isinstance(node, ast.Call):
        name = last_name(node.func)
        inner = node.args[0] if name == "loads" and node.args else node.func
        return _place_of(getattr(inner, "value", inner) if name in ("copy", "dict") else inner, aliases)
    if isinstance(node, ast.BoolOp):
        return _place_of(node.values[0], aliases)
    return _place_of(node.value, aliases) if isinstance(node, ast.Await) else None
