"""Django's forms and the REST framework's serializers, as a view uses them."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ..descriptions import Field, Form, kind_by_class
from .orm import KINDS, read_validators


def watch(note: Callable[[Callable[[], Form]], None]) -> None:
    """From now on, `note` gets a function that describes each form that is validated."""
    from django.forms import BaseForm

    _after(BaseForm, "full_clean", lambda form: note(lambda: _form_of(form)) if form.is_bound else None)
    if serializers := sys.modules.get("rest_framework.serializers"):
        _after(serializers.BaseSerializer, "is_valid", lambda each: note(lambda: _serializer_of(each)))


def _after(cls: type, name: str, then: Callable[[Any], None]) -> None:
    original = getattr(cls, name)

    def watched(self: Any, *args: Any, **options: Any) -> Any:
        try:
            return original(self, *args, **options)
        finally:
            then(self)

    setattr(cls, name, watched)


def _form_of(form: Any) -> Form:
    fields = [
        _field_of(form.add_prefix(name), each) for name, each in form.fields.items() if not each.disabled
    ]
    # A model's own validators run too, and its form does not repeat them.
    for column in (
        form.instance._meta.concrete_fields if hasattr(getattr(form, "instance", None), "_meta") else ()
    ):
        for each in fields:
            read_validators(each, column._validators if each.name == form.add_prefix(column.name) else ())
    return Form(fields, [form.add_prefix(name) for name in form._errors or ()])


def _serializer_of(serializer: Any) -> Form:
    return Form(_field_of("", serializer).parts, list(getattr(serializer, "_errors", None) or ()))


def _field_of(name: str, source: Any) -> Field:
    made = Field(name, kind_by_class(source, KINDS), source.required)
    made.default = None if callable(source.initial) else source.initial
    item = getattr(source, "child_relation", None) or getattr(source, "child", None)
    if item is not None:
        made.kind, made.parts = "list", [_field_of(name, item)]
    elif getattr(source, "queryset", None) is not None:
        made.kind, made.target = "reference", source.queryset.model
        made.column = getattr(source, "slug_field", None) or getattr(source, "to_field_name", None) or ""
    elif hasattr(source, "Meta") or hasattr(source, "_declared_fields"):
        made.kind = "object"
        made.parts = [_field_of(key, each) for key, each in source.fields.items() if not each.read_only]
    elif hasattr(source, "choices"):
        values = source.choices if isinstance(source.choices, dict) else [each[0] for each in source.choices]
        made.choices = tuple(getattr(each, "value", each) for each in values if each not in ("", None))
    if "Multiple" in type(source).__name__:
        made = Field(name, "list", made.required, parts=[made])
    read_validators(made, source.validators)
    return made


def rejected_fields(value: object, expression: str) -> tuple[str, list[str]] | None:
    """For a form in a template's context: how a test reads its rejected fields, and what they are."""
    from django.forms import BaseForm

    return (f"list({expression}.errors)", list(value.errors)) if isinstance(value, BaseForm) else None
