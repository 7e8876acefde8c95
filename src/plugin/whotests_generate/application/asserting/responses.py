"""Checks on a response: its status, where it redirects to, and the stable parts of its body."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

from whotests_frameworks.adapters import parts

from ...cases.values import quoted
from ..session.script import Check
from .terms import VARIES, Terms, formatted
from .values import checks_of

#: Text between tags, and what a form's fields hold.
_SHOWN = re.compile(r'(?<=>)[^<>]+(?=<)|\bvalue="[^"<>]+"')
_HIDDEN = re.compile(r"<(script|style|svg)\b.*?</\1>|<!--.*?-->", re.DOTALL)
_USUAL_TYPES = ("text/html", "application/json")
_HEADERS = ("Content-Type", "Content-Disposition", "Cache-Control")
_MOST_LINES = 400
_MOST_OF_BODY = 6


class Responses:
    def __init__(self, terms: Terms, views: Any, scope: Mapping[str, Any], words: Sequence[str]) -> None:
        """`words` are the names and texts in the view's source."""
        self._terms, self._views, self._scope, self._words = terms, views, dict(scope), words
        self._response = scope["response"]

    def all(self, client: str) -> list[Check]:
        """The status comes first."""
        response = self._response
        checks = [Check("response.status_code", "==", str(response.status_code))]
        media_type = response.headers.get("Content-Type", "")
        if 300 <= response.status_code < 400 and response.headers.get("Location"):
            checks += self._location(response.headers["Location"])
        elif "json" in media_type and response.status_code != 204:
            checks += self._json()
        elif media_type.startswith("text/") or "xml" in media_type:
            checks += self._context() + self._text(media_type)
        return checks + self._facts(client) + self._headers()

    def _read(self, expression: str) -> Any:
        """None for what this response does not have."""
        with suppress(Exception):
            return eval(expression, self._scope)
        return None

    def _location(self, location: str) -> list[Check]:
        terms, left = self._terms, self._views.LOCATION
        for thing, _, needs in terms.things:
            for ending in (".url", ".get_absolute_url()"):
                with suppress(Exception):
                    scope = dict(self._scope)
                    exec("\n".join(needs), scope)
                    if thing.is_row and eval(thing.name + ending, scope) == location:
                        return [Check(left, "==", thing.name + ending, needs)]
        path, mark, rest = re.split(r"([?#]|$)", location, maxsplit=1)
        url = self._scope["url"]
        named = "url" if path == url else self._views.name_of(path, terms.project.member)
        pieces, needs, is_whole = (["", named, ""], (), True) if named else self._path(path)
        if is_whole and rest:
            echoed = next((each for each in (url, quote(url, safe="")) if rest.endswith("=" + each)), None)
            if echoed == url:
                pieces[-1:] = [pieces[-1] + mark + rest.removesuffix(url), "url", ""]
            elif echoed or VARIES.search(rest) or re.search(r"(?<!page=)\d", rest):
                is_whole = False
            else:
                pieces[-1] += mark + rest
        text = pieces[1] if pieces[::2] == ["", ""] else formatted(pieces)
        return [
            Check(left, "==", text, needs) if is_whole else Check(f"{left}.startswith({text})", needs=needs)
        ]

    def _path(self, path: str) -> tuple[list[str], tuple[str, ...], bool]:
        """The address as texts and expressions in turn, what they need, and whether it is complete."""
        origin = path.removesuffix(urlsplit(path).path)
        pieces, needs, earlier = [origin], tuple[str, ...](), ""
        for segment in filter(None, re.split(r"([0-9a-f]{8}-[0-9a-f-]{27}|\d+)", path.removeprefix(origin))):
            if not re.fullmatch(r"[0-9a-f-]{36}|\d+", segment):
                pieces[-1] += segment
                earlier = segment.strip("/").rpartition("/")[2]
                continue
            found = self._terms.own(segment, f"{earlier}_id") or self._terms.own(segment, "id")
            if not found:
                return pieces, needs, False
            pieces += [re.sub(r"^str\((.*)\)$", r"\1", found[0]), ""]
            needs += found[1]
        return pieces, needs, True

    def _json(self) -> list[Check]:
        value = self._read(self._views.JSON)
        checks = checks_of(self._terms, "body", value, needs=(f"body = {self._views.JSON}",))
        if len(checks) == 1 and not re.search(r"\bbody\b", checks[0].right):
            only = checks[0]
            return [
                only._replace(
                    left=re.sub(r"\bbody\b", self._views.JSON, only.left, count=1),
                    needs=only.needs[1:],
                    is_spare=False,
                )
            ]
        wanted = ([each for each in checks if not each.is_spare] or checks[:3])[:_MOST_OF_BODY]
        return [each._replace(is_spare=each not in wanted) for each in checks]

    def _context(self) -> list[Check]:
        checks: list[Check] = []
        for left, value in self._views.context(self._response, self._words).items():
            forms = [each.rejected_fields(value, left) for each in parts("forms").values()]
            if rejected := next(filter(None, forms), None):
                listed = f"[{', '.join(map(quoted, rejected[1]))}]"
                checks.append(Check(rejected[0], "==", listed, is_spare=not rejected[1]))
                checks += [
                    each._replace(is_spare=True)
                    for each in checks_of(self._terms, f"{left}.initial", value.initial, depth=1)
                ]
            else:
                with suppress(Exception):
                    checks += checks_of(self._terms, left, value, left.split('"')[1], depth=1)
        return checks

    def _text(self, media_type: str) -> list[Check]:
        text = self._read(self._views.TEXT)
        if not text:
            return []
        page, needs = (
            (self._views.TEXT, ())
            if "(" not in self._views.TEXT
            else ("content", (f"content = {self._views.TEXT}",))
        )
        if "<" not in text and (whole := self._terms.equal(self._views.TEXT, text)):
            return [whole._replace(is_spare=False)]
        checks: list[Check] = []
        has_context = bool(self._read("response.templates"))
        for thing, attributes, more in self._terms.things:
            label = attributes.get(thing.label or "")
            if isinstance(label, str) and len(label) > 3 and label in text:
                left, is_person = thing.get(thing.label or ""), bool(thing.model and thing.model.is_user)
                absent = Check(left, "not in", page, needs)
                checks.append(
                    Check(
                        left,
                        "in",
                        page,
                        (*needs, *more),
                        is_person or (has_context and any(not each.is_spare for each in checks)),
                        None if is_person else absent,
                    )
                )
        shown = _SHOWN.findall(_HIDDEN.sub("<>", text)) if "html" in media_type else text.splitlines()
        heading = "".join(re.findall(r"<title>\s*(.*?)\s*(?:\n|</title>)", text)[:1])
        lines = [each for each in self._words if not each.isidentifier() and each in text]
        lines += [line.strip() for each in shown for line in each.splitlines()]
        for line in list(
            dict.fromkeys(each for each in lines if len(each) > 3 and re.search(r"[^\W\d]{2}", each))
        )[:_MOST_LINES]:
            found = self._terms.own(line) or (self._terms.literal(line), ())
            if found[0] and all(found[0] != each.left for each in checks):
                is_heading = line == heading and not has_context
                checks.append(Check(found[0], "in", page, (*needs, *found[1]), not is_heading))
        return checks

    def _facts(self, client: str) -> list[Check]:
        checks = []
        for name, expression in self._views.facts(self._terms.project.member):
            self._scope.update(self._terms.project.names.scope)
            expression = expression.replace("{client}", client)
            value = self._read(expression)
            if not value or (
                not name and self._response.status_code >= 400 and self._response.status_code != 422
            ):
                continue
            needs = (f"{name} = {expression}",) * bool(name)
            found = checks_of(self._terms, name or expression, value, needs=needs)
            checks += [
                each._replace(is_spare=False, opposite=None)
                for each in found[:1]
                if each.left == (name or expression)
            ]
        return checks

    def _headers(self) -> list[Check]:
        checks = []
        for name in dict.fromkeys(
            [*_HEADERS, *(each for each in self._words if re.fullmatch(r"\w+(-\w+)+", each))]
        ):
            value = self._response.headers.get(name)
            check = value and self._terms.equal(f"response.headers[{quoted(name)}]", value)
            if check and self._response.status_code < 300:
                is_usual = name == "Cache-Control" or value.startswith(_USUAL_TYPES)
                checks.append(check._replace(is_spare=is_usual))
        return checks
