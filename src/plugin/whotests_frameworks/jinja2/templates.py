"""Observes Jinja. A unit is a statement, before which the compiled template gets a call that reports it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import jinja2
from jinja2 import nodes

from ..adapters import guarded
from ..templates import TemplateLog, lines_of_text

# Untyped, since their methods are replaced.
BaseLoader: Any = jinja2.BaseLoader
Environment: Any = jinja2.Environment
Template: Any = jinja2.Template

# The attribute of the environment through which a compiled template reports.
HIT = "_whotests_hit"
# The attributes of a template that hold its unit, and the units that ran when its cached module was made.
UNIT, MODULE_UNITS = "_whotests_unit", "_whotests_module_units"
ENGINES = ("jinja2.environment", "starlette.templating")
BODIES = ("body", "else_")
# The expressions whose line number is that of their first token. Others may have the next token's.
WELL_PLACED = (nodes.Name, nodes.Literal, nodes.Filter, nodes.Call)
DELIMITERS = {
    **{"block_start_string": "{%", "variable_start_string": "{{", "comment_start_string": "{#"},
    **{"block_end_string": "%}", "variable_end_string": "}}", "comment_end_string": "#}"},
    **{"line_statement_prefix": None, "line_comment_prefix": None},
}


class Load:
    """One call of a loader."""

    def __init__(self, may_mark: bool) -> None:
        self.may_mark = may_mark
        self.path: str | None = None


_load: ContextVar[Load | None] = ContextVar("whotests_load", default=None)


def observe(log: TemplateLog) -> None:
    setattr(Environment, HIT, log.hit)
    # In this order, an error leaves no template marked whose reuse would go unseen.
    _observe_reuse(log)
    _observe_loading(log)


def _observe_loading(log: TemplateLog) -> None:
    load, parse = BaseLoader.load, Environment._parse

    @wraps(load)
    def observed_load(self: Any, environment: Any, name: str, globals: Any = None) -> Any:
        # The project's bytecode cache must not get our calls, and what comes from it lacks them.
        this = Load(may_mark=environment.bytecode_cache is None)
        before = _load.set(this)
        try:
            with log.loading():
                template = load(self, environment, name, globals)
                if not this.may_mark and log.path_being_loaded(template.filename):
                    this.may_mark = True
                    source, filename, is_current = self.get_source(environment, name)
                    code = environment.compile(source, name, filename)
                    template = type(template).from_code(environment, code, template.globals, is_current)
        finally:
            _load.reset(before)
        if this.path:
            setattr(template, UNIT, log.unit(this.path))
        return template

    @wraps(parse)
    def observed_parse(self: Any, source: str, name: str | None, filename: str | None) -> Any:
        this = _load.get()
        path = log.path_being_loaded(filename) if this and this.may_mark else None
        if this is None or path is None:
            return parse(self, source, name, filename)
        try:
            tree = parse(self, source, name, filename)
        except Exception:
            log.accept(path)
            raise
        this.path = path
        with guarded("jinja2"):
            marker = Marker(lambda lines: log.unit(path, lines))
            marker.mark(tree, is_top=True)
            # An extension may have moved the lines, so then they are not reported as the file's.
            text = "" if _overrides(self, "preprocess") else source
            log.compiled(path, _syntax_of(self), text, marker.statements)
        return tree

    BaseLoader.load, Environment._parse = observed_load, observed_parse


def _observe_reuse(log: TemplateLog) -> None:
    def reporting(get: Callable[..., Any], template_of: Callable[[Any, Any], Any]) -> Callable[..., Any]:
        @wraps(get)
        def observed(self: Any, *args: Any, **kwargs: Any) -> Any:
            result = get(self, *args, **kwargs)
            if (unit := getattr(template_of(self, result), UNIT, None)) is not None:
                log.hit(unit)
            return result

        return observed

    @contextmanager
    def using_module(template: Any) -> Iterator[None]:
        """An imported template's top level runs once, and what it made serves every later test."""
        units = vars(template).setdefault(MODULE_UNITS, set())
        if template._module is None:
            with log.capturing(units):
                yield
        else:
            for unit in units - log.seen:
                log.hit(unit)
            yield

    get_module, get_module_async = Template._get_default_module, Template._get_default_module_async

    @wraps(get_module)
    def observed_module(self: Any, *args: Any, **kwargs: Any) -> Any:
        with using_module(self):
            return get_module(self, *args, **kwargs)

    @wraps(get_module_async)
    async def observed_module_async(self: Any, *args: Any, **kwargs: Any) -> Any:
        with using_module(self):
            return await get_module_async(self, *args, **kwargs)

    Template._get_default_module, Template._get_default_module_async = observed_module, observed_module_async
    Environment._load_template = reporting(Environment._load_template, lambda _, template: template)
    Template.new_context = reporting(Template.new_context, lambda template, _: template)


def _syntax_of(environment: Any) -> str:
    is_usual = all(getattr(environment, name) == value for name, value in DELIMITERS.items())
    return "jinja" if is_usual and not _overrides(environment, "filter_stream") else "other"


def _overrides(environment: Any, hook: str) -> bool:
    return any(getattr(each, hook).__module__ != "jinja2.ext" for each in environment.extensions.values())


class Marker:
    """Puts the calls into a template's syntax tree."""

    def __init__(self, unit_of: Callable[[list[int]], int]) -> None:
        self.statements: list[int] = []
        self._unit_of = unit_of
        self._extends = False

    def mark(self, parent: Any, is_top: bool = False) -> None:
        for field in BODIES:
            if field in parent.fields and isinstance(body := getattr(parent, field), list):
                setattr(parent, field, [each for node in body for each in self._marked(node, is_top)])
        for branch in getattr(parent, "elif_", ()):
            branch.test = nodes.Or(self._call(branch, _lines_of(branch)), branch.test, lineno=branch.lineno)
            branch.test.set_environment(branch.environment)
            self.mark(branch)

    def _marked(self, node: Any, is_top: bool) -> list[Any]:
        # After `extends`, the top level has no output, and its blocks are rendered where the parent has them.
        is_skipped = is_top and self._extends and isinstance(node, (nodes.Output, nodes.Block))
        self._extends |= is_top and isinstance(node, nodes.Extends)
        lines = [] if is_skipped else _lines_of(node)
        calls = [nodes.ExprStmt(self._call(node, lines), lineno=node.lineno)] if lines else []
        self.mark(node)
        return [*calls, node]

    def _call(self, node: Any, lines: list[int]) -> Any:
        self.statements += lines
        # The compiler writes an internal name as it is. A call node would go through the sandbox's checks.
        call = object.__new__(nodes.InternalName)
        code = f"environment.{HIT}({self._unit_of(lines)})"
        nodes.Node.__init__(call, code, lineno=node.lineno, environment=node.environment)
        return call


def _lines_of(statement: Any) -> list[int]:
    """Those of its text and expressions, without the statements inside it."""
    lines = set() if isinstance(statement, nodes.Output) else {statement.lineno}
    waiting = list(statement.iter_child_nodes(exclude=(*BODIES, "elif_")))
    while waiting:
        node = waiting.pop()
        if isinstance(node, nodes.TemplateData) and node.lineno:
            lines.update(lines_of_text(node.data, node.lineno))
        elif isinstance(node, WELL_PLACED):
            lines.add(node.lineno)
        waiting += node.iter_child_nodes()
    return sorted(line for line in lines if line)
