"""The forms of WTForms, as a view uses them."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ..descriptions import Field, Form, kind_by_class

_KINDS = {
    **{f"{name}Field": name.lower() for name in ("Email", "URL", "Float", "Decimal", "File")},
    **{f"{name}Field": name.lower() for name in ("Date", "DateTime", "Time")},
    **{"IntegerField": "int", "BooleanField": "bool"},
}


def watch(note: Callable[[Callable[[], Form]], None]) -> None:
    """From now on, `note` gets a function that describes each form that is validated."""
    if "wtforms" not in sys.modules:
        return
    cls = sys.modules["wtforms.form"].BaseForm
    original = cls.validate

    def validate(self: Any, *args: Any, **options: Any) -> Any:
        is_valid = original(self, *args, **options)
        # Choices may be read from the database, which needs the request.
        form = Form([_field_of(each) for each in self if each.type != "CSRFTokenField"], list(self.errors))
        note(lambda: form)
        return is_valid

    cls.validate = validate


def _field_of(source: Any) -> Field:
    made = Field(source.name, kind_by_class(source, _KINDS), bool(source.flags.required))
    if hasattr(source, "iter_choices"):
        made.choices = tuple(each[0] for each in source.iter_choices() if each[0] not in ("", "__None", None))
        made.required = made.required or source.type in ("SelectField", "RadioField")
    for validator in source.validators:
        name = type(validator).__name__
        if name in ("Email", "URL"):
            made.kind = name.lower()
        elif name in ("Length", "NumberRange"):
            made.least, made.most = (None if each == -1 else each for each in (validator.min, validator.max))
        elif name == "Regexp":
            made.pattern = validator.regex.pattern
    return made


def rejected_fields(_value: object, _expression: str) -> None:
    return None
