"""Adds to a test's failure what else went wrong around it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from traceback import walk_tb
from typing import Any

from whotests_frameworks.requests import Request

from ..project import Project
from .awaits import pending_awaits
from .databases import unusable_database
from .exchanges import exchange_of, telling_requests
from .failures import MOST_RELATED, Failure, related_error
from .frames import chain_of, frame_at, frames_of, is_own
from .request_log import Logged
from .statements import statement_of
from .values import clip

# Django's assertContains ends its message with the whole page.
PAGE = re.compile(r" in the following response\n.*", re.DOTALL)


def add_requests(
    failure: Failure,
    error: BaseException,
    log: Sequence[Logged],
    records: list[Any],
    project: Project,
    secrets: set[str],
) -> None:
    chosen = telling_requests(log, error, project)
    if not chosen:
        return
    failure["http"] = [exchange_of(each, error, secrets) for each in chosen]
    failure["message"] = PAGE.sub("", failure["message"]).strip()
    raised = {id(each) for each in chain_of(error)}
    for logged in chosen:
        # A view that catches an error and answers 500 by itself has mostly logged it.
        caught = _logged_errors(records) if logged.request.status >= 500 else []
        server = logged.request.error or (caught[-1] if caught else None)
        if server is not None and id(server) not in raised:
            raised.add(id(server))
            server.__traceback__ = server.__traceback__ or logged.request.traceback
            _add_server_error(failure, server, logged.request, project, secrets)
        elif logged.refusal:
            kind, message, places = logged.refusal
            own = [(code, line) for code, line in places if is_own(code.co_filename, project)]
            frames = [frame_at(code.co_filename, line, code.co_name, project) for code, line in own]
            if frames or not logged.request.response_body:
                refusal = {"role": "refusal", "type": kind, "message": clip(message, 400), "frames": frames}
                failure.setdefault("related", []).append(refusal)


def _logged_errors(records: list[Any]) -> list[BaseException]:
    return [record.exc_info[1] for record in records if record.exc_info and record.exc_info[1]]


def _add_server_error(
    failure: Failure, error: BaseException, request: Request, project: Project, secrets: set[str]
) -> None:
    status = request.status
    if status >= 500 and type(error).__name__ in ("HTTPException", "InternalServerError", "APIException"):
        # `except Exception: raise HTTPException(500)` hides the error that matters.
        error = error.__cause__ or error.__context__ or error
    related = related_error("server" if status >= 500 else "refusal", error, project, secrets)
    if related["message"].startswith(f"{status}: ") and request.response_body:
        # Starlette's HTTPException says what the body does.
        related["message"] = ""
    is_own_code = any(frame["user"] for frame in related["frames"])
    if status >= 500 or is_own_code or "cause" in related or not request.response_body:
        failure.setdefault("related", []).append(related)
    for key, value in (("sql", statement_of(error, secrets)), ("outside", unusable_database(error))):
        if value:
            failure.setdefault(key, value)


def add_tasks(
    failure: Failure,
    error: BaseException,
    errors: Iterator[BaseException],
    project: Project,
    secrets: set[str],
) -> None:
    raised = {id(each) for each in chain_of(error)}
    for each in list({id(each): each for each in errors if id(each) not in raised}.values())[:MOST_RELATED]:
        failure.setdefault("related", []).append(related_error("task", each, project, secrets))


def add_awaits(failure: Failure, error: BaseException, project: Project) -> None:
    """For a test that pytest-timeout ended while its event loop had nothing to do."""
    modules = {frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__)}
    if not {"pytest_timeout", "selectors"} <= modules:
        return
    chains = (frames_of([(each, each.f_lineno) for each in chain], project) for chain in pending_awaits())
    own = [frames for frames in chains if any(frame["user"] for frame in frames)]
    for frames in own[:MOST_RELATED]:
        waiting = {"role": "waiting", "type": "", "message": "", "frames": frames}
        failure.setdefault("related", []).append(waiting)
