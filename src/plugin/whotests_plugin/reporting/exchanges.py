"""The requests behind a failure: the `Exchange` of src/runner/types.ts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from traceback import walk_tb
from typing import Any
from urllib.parse import unquote, urlsplit

from whotests_core.secrets import mask, secrets_in
from whotests_frameworks.adapters import guarded, parts

from ..project import Project
from .bodies import LONGEST, summary_of
from .frames import chain_of, frame_at, is_own
from .request_log import Logged
from .values import clip

MOST_REDIRECTS = 3


def telling_requests(log: Sequence[Logged], error: BaseException, project: Project) -> list[Logged]:
    """The one that the test was checking comes last. Before it: a server error, and redirects to it."""
    raised = {id(each) for each in chain_of(error)}
    own = [each for each in log if not each.is_from_setup]
    escaped = [each for each in own if id(each.request.error) in raised]
    chosen = (escaped or _checked(log, error, project) or own)[-1:]
    if not chosen:
        return []
    before = list(log)[: log.index(chosen[0])]
    while before and len(chosen) <= MOST_REDIRECTS and _leads_to(before[-1], chosen[0]):
        chosen.insert(0, before.pop())
    return [each for each in before if each.request.status >= 500 and not escaped][-1:] + chosen


def _leads_to(first: Logged, second: Logged) -> bool:
    target = unquote(urlsplit(first.request.response_headers.get("location", "")).path)
    return 300 <= first.request.status < 400 and bool(target) and second.request.path.endswith(target)


def _checked(log: Sequence[Logged], error: BaseException, project: Project) -> list[Logged]:
    """The requests whose response the failing line names."""
    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        code = frame.f_code
        if is_own(code.co_filename, project):
            names = re.findall(r"\w+", frame_at(code.co_filename, line, "", project)["source"])
            values = [frame.f_locals[name] for name in names if name in frame.f_locals]
            for value in values:
                if "Response" in type(value).__name__ or "Redirect" in type(value).__name__:
                    same = [each for each in log if each.response() is value]
                    if found := same or [each for each in log if _is_answer(value, each)]:
                        return found
    return []


def _is_answer(response: Any, logged: Logged) -> bool:
    """The clients of httpx and Werkzeug make a response of their own, which knows its request."""
    seen = logged.request
    with suppress(Exception):
        url = urlsplit(str(response.request.url))
        theirs = response.request.method, unquote(url.path), unquote(url.query), response.status_code
        return bool(theirs == (seen.method, seen.path, unquote(seen.query), seen.status))
    return False


def exchange_of(logged: Logged, error: BaseException, secrets: set[str]) -> dict[str, Any]:
    request, headers = logged.request, logged.request.response_headers
    url = f"{request.path}?{request.query}" if request.query else request.path
    secrets |= secrets_in(url) | set(_cookie_values(headers.get("set-cookie", "")))
    exchange: dict[str, Any] = {
        "method": request.method,
        "url": clip(mask(url), 300),
        "status": request.status,
    }
    texts = {"sent": summary_of(request.body, request.content_type, secrets)}
    if 300 <= request.status < 400 and "location" in headers:
        texts["location"] = clip(mask(headers["location"]), 300)
    elif request.error is not error:
        kind, encoding = headers.get("content-type", ""), headers.get("content-encoding", "")
        body = summary_of(request.response_body, kind, secrets, encoding)
        texts["body"] = clip(mask("; ".join(_form_errors(logged.response()))), LONGEST) or body
    return {**exchange, **{name: text for name, text in texts.items() if text}}


def _cookie_values(header: str) -> Iterable[str]:
    return re.findall(r"^[^=]+=([^;]{16,})", header)


def _form_errors(response: object) -> list[str]:
    errors: list[str] = []
    for framework, adapter in parts("responses").items():
        with guarded(framework):
            errors += adapter.form_errors(response)
    return errors
