"""Observes Django's template engine. A unit is a node, with the lines of the tokens that are its own."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any, NamedTuple

from ..adapters import guarded, patches
from ..templates import TemplateLog, lines_of_text

# The attribute of a node or template that holds its unit, and that of an origin while its file is parsed.
UNIT, PARSING = "_whotests_unit", "_whotests_parsing"
ENGINES = ("django.template.base", "django.template.engine", "django.template.backends.django")


def observe(log: TemplateLog) -> None:
    seen = log.seen

    def reporting(render: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        @wraps(render)
        def observed(self: Any, context: Any) -> Any:
            unit = self._whotests_unit
            if unit not in seen and unit is not None:
                log.hit(unit)
            return render(self, context)

        return observed

    @patches("django.template.base")
    def _(base: ModuleType) -> None:
        compile_nodelist, extend = base.Template.compile_nodelist, base.Parser.extend_nodelist
        start_parser = base.Parser.__init__

        @wraps(compile_nodelist)
        def observed_compile(self: Any) -> Any:
            path = log.path_being_loaded(getattr(self.origin, "name", None))
            if path is None:
                return compile_nodelist(self)
            parsing = vars(self.origin)[PARSING] = Parsing()
            try:
                nodelist = compile_nodelist(self)
            except Exception:
                log.accept(path)
                raise
            finally:
                del vars(self.origin)[PARSING]
            with guarded("django"):
                statements = parsing.assign_units(lambda lines: log.unit(path, lines))
                setattr(self, UNIT, log.unit(path))
                log.compiled(path, "django", self.source, statements)
            return nodelist

        @wraps(start_parser)
        def observed_start(self: Any, *args: Any, **kwargs: Any) -> None:
            start_parser(self, *args, **kwargs)
            parsing = getattr(getattr(self, "origin", None), PARSING, None)
            # A tag may start a parser of its own.
            if parsing and parsing.parser is None:
                with guarded("django"):
                    parsing.start(self)

        @wraps(extend)
        def observed_extend(self: Any, nodelist: Any, node: Any, token: Any) -> None:
            extend(self, nodelist, node, token)
            parsing = getattr(self.origin, PARSING, None)
            if parsing and parsing.parser is self:
                parsing.ends.append((node, token, len(self.tokens)))

        renders = [reporting(each.render_annotated) for each in (base.Node, base.TextNode)]
        setattr(base.Node, UNIT, None)
        setattr(base.Template, UNIT, None)
        base.Node.render_annotated, base.TextNode.render_annotated = renders
        base.Template.render = reporting(base.Template.render)
        base.Template.compile_nodelist = observed_compile
        base.Parser.__init__, base.Parser.extend_nodelist = observed_start, observed_extend

    @patches("django.template.loaders.base")
    def _(loaders: ModuleType) -> None:
        get_template = loaders.Loader.get_template

        @wraps(get_template)
        def observed_load(*args: Any, **kwargs: Any) -> Any:
            with log.loading():
                return get_template(*args, **kwargs)

        loaders.Loader.get_template = observed_load

    @patches("django.template.loaders.cached")
    def _(loaders: ModuleType) -> None:
        get_template = loaders.Loader.get_template

        @wraps(get_template)
        def observed_lookup(*args: Any, **kwargs: Any) -> Any:
            template = get_template(*args, **kwargs)
            if (unit := getattr(template, UNIT, None)) is not None:
                log.hit(unit)
            return template

        loaders.Loader.get_template = observed_lookup


class Span(NamedTuple):
    """A node, with the indexes of its first token and of the token after its last."""

    node: Any
    tag: str
    start: int
    end: int
    lines: list[int]


class Parsing:
    """What the parser of one file did."""

    def __init__(self) -> None:
        self.parser: Any = None
        #: Each node as it was completed, with its token and the number of tokens that were left.
        self.ends: list[tuple[Any, Any, int]] = []
        self._tokens: list[Any] = []

    def start(self, parser: Any) -> None:
        # The parser takes its tokens from the end.
        self._tokens = parser.tokens[::-1]
        self.parser = parser

    def assign_units(self, unit_of: Callable[[list[int]], int]) -> list[int]:
        """Returns the lines that rendering can reach."""
        spans = self._spans()
        for span in spans:
            setattr(span.node, UNIT, unit_of(span.lines))
        extends = next((span for span in spans if hasattr(span.node, "parent_name")), None)
        if extends:
            # Of a template that extends another, only the insides of blocks are rendered.
            blocks = [span for span in spans if span.tag == "block"]
            spans = [
                span
                for span in spans
                if span.start <= extends.start or any(each.start < span.start < each.end for each in blocks)
            ]
        return [line for span in spans for line in span.lines]

    def _spans(self) -> list[Span]:
        tokens, spans = self._tokens, []
        indexes = {id(token): index for index, token in enumerate(tokens)}
        if tokens[:1] and tokens[0].lineno != 1:
            raise ValueError("the tokens are in another order")
        taken: set[int] = set()
        for node, token, left in self.ends:
            if (start := indexes.get(id(token))) is None:
                continue
            end, tag = len(tokens) - left, _tag_of(token)
            # Tags such as `blocktranslate` read tokens themselves, and `verbatim` renders its text at once.
            inner = [index for index in range(start + 1, end) if index not in taken or tag == "verbatim"]
            taken.update((start, *inner))
            own = [token, *(tokens[index] for index in inner if not _tag_of(tokens[index]))]
            lines = [] if tag == "comment" else [line for each in own for line in _lines_of(each)]
            spans.append(Span(node, tag, start, end, lines))
        return spans


def _tag_of(token: Any) -> str:
    return "".join(token.contents.split()[:1]) if token.token_type.name == "BLOCK" else ""


def _lines_of(token: Any) -> list[int]:
    kind = token.token_type.name
    if kind == "TEXT":
        return lines_of_text(token.contents, token.lineno)
    return [] if kind == "COMMENT" else [token.lineno]
