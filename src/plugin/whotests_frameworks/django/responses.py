"""What a response of Django's test client tells beyond its body."""

from __future__ import annotations

import sys
from typing import Any


def form_errors(response: Any) -> list[str]:
    """Of the forms that its templates were given. A template need not show them."""
    forms, context = sys.modules.get("django.forms"), getattr(response, "context", None)
    if not forms or not context or not type(context).__module__.startswith("django."):
        return []
    layers = context if isinstance(context, list) else [context]
    values = {id(value): value for layer in layers for value in layer.flatten().values()}
    # `isinstance` would evaluate a lazy object, and `errors` would validate a form that the view did not.
    found = [each._errors for each in values.values() if issubclass(type(each), forms.BaseForm)]
    lines = (
        " ".join(messages) if field == "__all__" else f"{field}: {' '.join(messages)}"
        for errors in found
        for field, messages in (errors or {}).items()
    )
    return list(dict.fromkeys(lines))
