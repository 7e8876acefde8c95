"""The SQL that an error is about, from the frames that it passed through."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any


def statement_in(frame: FrameType, error: BaseException) -> tuple[str, Any] | None:
    """The text and its parameters."""
    place, names = (frame.f_globals.get("__name__"), frame.f_code.co_name), frame.f_locals
    if place == ("django.db.backends.utils", "_execute"):
        return str(names["sql"]), names["params"]
    is_about_rows = type(error).__name__ in ("DoesNotExist", "MultipleObjectsReturned")
    if place == ("django.db.models.query", "get") and is_about_rows and "clone" in names:
        query = names["clone"].query.clone()
        query.clear_limits()
        try:
            text, parameters = query.sql_with_params()
        except sys.modules["django.core.exceptions"].EmptyResultSet:
            return None
        return text, parameters
    return None
