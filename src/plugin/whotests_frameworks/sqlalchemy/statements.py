"""The SQL that an error is about."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any


def statement_in(frame: FrameType, error: Any) -> tuple[str, Any] | None:
    """The text and its parameters."""
    if isinstance(error, sys.modules["sqlalchemy.exc"].StatementError) and error.statement:
        parameters = None if error.hide_parameters else error.params
        # A list holds the parameters of many rows.
        return error.statement, parameters[0] if isinstance(parameters, list) and parameters else parameters
    return None
