"""The fields and constraints of a pydantic model, for test generation."""

from __future__ import annotations

from typing import Any

from ..descriptions import Field, field_of_schema


def fields_of(cls: Any) -> list[Field] | None:
    """By the names that its constructor takes. None for any other class, or one that has no schema."""
    from pydantic import BaseModel

    if not (isinstance(cls, type) and issubclass(cls, BaseModel)):
        return None
    model: Any = cls
    try:
        schema = model.model_json_schema() if hasattr(model, "model_json_schema") else model.schema()
    except Exception:
        return None
    return field_of_schema("", schema, schema).parts


def annotations_of(cls: Any) -> dict[str, Any]:
    """By the same names."""
    fields = cls.model_fields if hasattr(cls, "model_fields") else cls.__fields__
    return {each.alias or name: each.annotation for name, each in fields.items()}
