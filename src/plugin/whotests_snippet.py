"""Tells which module some tests expect a piece of source to be. It runs neither."""

from __future__ import annotations

import ast
from importlib.util import find_spec

from whotests_core.channel import Channel
from whotests_core.modules import is_standard


def parse(text: str) -> ast.Module:
    """Invalid code counts as empty here: pytest will say what is wrong with it."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module(body=[], type_ignores=[])


def defined_in(node: ast.AST) -> set[str]:
    names: set[str] = set()
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            names.add(child.name)
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            names.add(child.id)
        else:
            names |= defined_in(child)
    return names


def dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def imports_of(tests: ast.Module, free: set[str]) -> dict[str, set[str]]:
    """Each module that may be meant, with the names that the tests take from it."""
    attributes: dict[str, set[str]] = {}
    for node in ast.walk(tests):
        if isinstance(node, ast.Attribute):
            attributes.setdefault(dotted(node.value), set()).add(node.attr)
    used: dict[str, set[str]] = {}
    for node in ast.walk(tests):
        if isinstance(node, ast.Import):
            for alias in node.names:
                used.setdefault(alias.name, set()).update(attributes.get(alias.asname or alias.name, ()))
        elif isinstance(node, ast.ImportFrom):
            module = "." * min(node.level, 1) + (node.module or "")
            for alias in node.names:
                if node.module:
                    used.setdefault(module, set()).update(free if alias.name == "*" else [alias.name])
                members = attributes.get(alias.asname or alias.name)
                if members:
                    used.setdefault(f"{module.rstrip('.')}.{alias.name}", set()).update(members)
    return used


def origin_of(module: str) -> str:
    top = module.partition(".")[0]
    spec = find_spec(top) if top and top != "__main__" else None
    if spec is None:
        return "missing"
    place = spec.origin or ""
    standard = top == "pytest" or place in ("built-in", "frozen") or is_standard(place)
    return "standard" if standard else "installed"


def module_for(source: ast.Module, tests: ast.Module) -> str | None:
    """None when the tests use the source's names without importing them."""
    defined = defined_in(source)
    bound = {alias.asname or alias.name for alias in ast.walk(tests) if isinstance(alias, ast.alias)}
    free = {node.id for node in ast.walk(tests) if isinstance(node, ast.Name)} - bound - defined_in(tests)
    best: tuple[tuple[bool, bool, bool, int], str] | None = None
    for module, names in imports_of(tests, free).items():
        origin, shared = origin_of(module), len(names & defined)
        takes_all = shared > 0 and names <= defined
        fits = (takes_all and not free & defined) if origin == "standard" else shared > 0
        if fits or (origin == "missing" and not free & defined):
            rank = (shared > 0 and origin != "standard", origin == "missing", takes_all, shared)
            if best is None or rank > best[0]:
                best = (rank, module)
    return best[1] if best else None


def main() -> None:
    channel = Channel[object]()
    request = channel.receive()
    module = module_for(parse(request["source"]), parse(request["tests"])) or ""
    channel.send({"event": "answer", "module": module.lstrip(".") or None, "relative": module[:1] == "."})


if __name__ == "__main__":
    main()
