"""Observes pydantic 2's validators, which are compiled, so that no line of a model runs when it validates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import wraps
from types import ModuleType
from typing import Any

from ..adapters import guarded, patches

#: The parts of a schema that hold the user's values, or say how to write a model rather than read it.
NOT_VALIDATING = ("default", "expected", "members", "metadata", "serialization")
METHODS = ("validate_python", "validate_json", "validate_strings", "validate_assignment")


def observe(is_projects: Callable[[type], bool], validated: Callable[[frozenset[type]], None]) -> None:
    """`validated` gets the project's classes that a validation can reach: bases and nested models too."""

    @patches("pydantic.plugin._schema_validator")
    def _(module: ModuleType) -> None:
        create = module.create_schema_validator

        @wraps(create)
        def create_observed(*args: Any, **kwargs: Any) -> Any:
            validator = create(*args, **kwargs)
            with guarded("pydantic"):
                given = {**dict(zip(("schema", "schema_type"), args)), **kwargs}
                schema, subject = given["schema"], given.get("schema_type")
                # Any other subject, such as `list[Order]`, may hold a model.
                if not isinstance(subject, type) or is_projects(subject) or hasattr(subject, "__origin__"):
                    return _Observed(validator, lambda: filter(is_projects, _classes_in(schema)), validated)
            return validator

        vars(module)["create_schema_validator"] = create_observed


class _Observed:
    """Stands in for a validator, as pydantic's own stand-in for plugins does."""

    def __init__(
        self, validator: Any, find: Callable[[], Iterator[type]], validated: Callable[[frozenset[type]], None]
    ) -> None:
        self._validator, self._find, self._validated = validator, find, validated
        self._classes: frozenset[type] | None = None

    def __getattr__(self, name: str) -> Any:
        # Giving out the method itself, rather than calling it here, adds no frame to any stack.
        if name in METHODS:
            if self._classes is None:
                self._classes = frozenset()
                with guarded("pydantic"):
                    self._classes = frozenset(self._find())
            self._validated(self._classes)
        return getattr(self._validator, name)

    @property
    def __pydantic_schema_validator__(self) -> Any:
        """With this, the models around this one reuse its validator."""
        return getattr(self._validator, "__pydantic_schema_validator__", self._validator)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """pydantic 2.9 asserts the class of a `TypeAdapter`'s validator."""
        return type(self._validator)

    def __reduce__(self) -> Any:
        return self._validator.__reduce__()

    def __repr__(self) -> str:
        return repr(self._validator)


def _classes_in(schema: Any) -> Iterator[type]:
    seen, waiting = set(), [schema]
    while waiting:
        part = waiting.pop()
        if not isinstance(part, (dict, list, tuple)) or id(part) in seen:
            continue
        seen.add(id(part))
        if not isinstance(part, dict):
            waiting += part
        elif isinstance(kind := part.get("type"), str):
            waiting += [value for key, value in part.items() if key not in NOT_VALIDATING]
            if kind in ("model", "dataclass"):
                yield from part["cls"].__mro__
        else:
            # Its keys are the names of fields.
            waiting += part.values()
