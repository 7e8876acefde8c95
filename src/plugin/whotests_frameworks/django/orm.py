"""Django's models for test generation: what they hold, and how a test makes and reads their rows."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from typing import Any

from ..descriptions import Field, Model, kind_by_class

#: The fixture that gives a test the database.
FIXTURE = "db"
NEEDS_SESSION = False
#: Has pytest-django set up every database, whichever the first test uses.
FIRST_TEST_MARK = 'pytest.mark.django_db(databases="__all__")'

KINDS = {
    **{f"{name}Field": name.lower() for name in ("Email", "URL", "Slug", "UUID", "Float", "Decimal")},
    **{f"{name}Field": name.lower() for name in ("Date", "DateTime", "Time", "Duration", "File")},
    **{"IntegerField": "int", "BooleanField": "bool", "JSONField": "object", "GenericIPAddressField": "ip"},
}
_BOOKKEEPING = ("sessions", "admin", "contenttypes")


def is_ready() -> bool:
    from django.apps import apps

    return bool(apps.ready)


def use_own_databases(root: str, scratch: str) -> None:
    """Renames the test databases, so that those of another run of pytest are neither used nor dropped."""
    from django.conf import settings

    for alias, database in settings.DATABASES.items():
        test = database.setdefault("TEST", {})
        if "sqlite" not in database.get("ENGINE", ""):
            # The same name each time: Django replaces what a killed run has left.
            test["NAME"] = (
                "test_whotests_generate_" + hashlib.sha256(os.fsencode(root + alias)).hexdigest()[:8]
            )
        elif test.get("NAME") and "memory" not in str(test["NAME"]):
            test["NAME"] = os.path.join(scratch, f"{alias}.sqlite3")


def hash_passwords_quickly() -> None:
    """The usual hasher takes most of a test's time. Passwords that are already hashed still verify."""
    from django.conf import settings
    from django.contrib.auth import hashers

    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *settings.PASSWORD_HASHERS]
    hashers.reset_hashers(setting="PASSWORD_HASHERS")


def models() -> list[Model]:
    from django.apps import apps
    from django.conf import settings

    return [
        Model(
            cls,
            cls._meta.pk.attname,
            [_field_of(each) for each in cls._meta.concrete_fields],
            cls._meta.label == settings.AUTH_USER_MODEL,
        )
        for cls in apps.get_models(include_auto_created=True)
        if cls._meta.managed
        and not cls._meta.proxy
        and cls._meta.app_label not in _BOOKKEEPING
        and cls._meta.label != "auth.Permission"
    ]


def _field_of(column: Any) -> Field:
    is_filled = column.has_default() or column.null or column.blank or not column.editable
    made = Field(column.name, kind_by_class(column, KINDS), not is_filled, unique=column.unique)
    made.choices = tuple(value for value, _ in column.flatchoices)
    made.most = column.max_length if made.kind != "uuid" else None
    if column.is_relation:
        made.kind, made.target, made.column = "reference", column.related_model, column.attname
        made.required = not column.null and not column.has_default()
    elif made.kind == "decimal":
        made.most = 10 ** (column.max_digits - column.decimal_places) - 1
    read_validators(made, column._validators)
    return made


def read_validators(made: Field, validators: Any) -> None:
    for validator in validators:
        name, bound = type(validator).__name__, getattr(validator, "limit_value", None)
        if isinstance(bound, (int, float)) and name.startswith(("Min", "Max")):
            setattr(made, "least" if name.startswith("Min") else "most", bound)
        elif name == "RegexValidator" and not validator.inverse_match:
            made.pattern = validator.regex.pattern


def rows(model: Model, _session: Any) -> list[dict[str, Any]]:
    from django.db import DatabaseError, transaction

    # A model without a table must not break the test's transaction.
    with suppress(DatabaseError), transaction.atomic():
        return list(model.cls._base_manager.order_by("pk").values())  # type: ignore[attr-defined]
    return []


def link_of(model: Model) -> tuple[Field, str, Field] | None:
    """For the table behind a many-to-many field: the side that declares it, its name, and the other side."""
    declaring = model.cls._meta.auto_created  # type: ignore[attr-defined]
    if not declaring:
        return None
    name = next(each.name for each in declaring._meta.many_to_many if each.remote_field.through is model.cls)
    first, second = (each for each in model.fields if each.target)
    return first, name, second


def create(model: Model, name: str, variable: str, arguments: str, _session: str) -> list[str]:
    manager = model.cls._default_manager  # type: ignore[attr-defined]
    method = "create_user" if model.is_user and hasattr(manager, "create_user") else "create"
    return [f"{variable} = {name}.{manager.name}.{method}({arguments})"]


def save(variable: str, _session: str) -> str:
    return f"{variable}.save()"


def refresh(variable: str, _session: str) -> str:
    return f"{variable}.refresh_from_db()"


def select(model: Model, name: str, conditions: str, _session: str) -> str:
    """An expression that has `count()`."""
    manager = f"{name}.{model.cls._default_manager.name}"  # type: ignore[attr-defined]
    return f"{manager}.filter({conditions})" if conditions else manager


def one(model: Model, name: str, conditions: str, session: str) -> str:
    """The row that meets the conditions. Without any, the newest."""
    return select(model, name, "", session) + (f".get({conditions})" if conditions else '.latest("pk")')


def is_session(_value: object) -> bool:
    return False


def close_connections() -> None:
    """pytest-django lets none be opened while the project is imported."""
