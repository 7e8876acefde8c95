"""SQLAlchemy's models for test generation: what they hold, and how a test makes and reads their rows."""

from __future__ import annotations

import gc
import re
import sys
from contextlib import suppress
from typing import Any

from ..descriptions import Field, Model

FIXTURE = ""
NEEDS_SESSION = True

_KINDS = {
    **{name: name for name in ("int", "float", "bool", "date", "datetime", "time", "list")},
    **{"Decimal": "decimal", "UUID": "uuid", "timedelta": "duration", "dict": "object"},
}


def is_ready() -> bool:
    return True


def models() -> list[Model]:
    from sqlalchemy.orm import configure_mappers, mapperlib

    configure_mappers()
    mappers = [mapper for registry in mapperlib._all_registries() for mapper in registry.mappers]
    # A migration may declare models of its own, which no test can import.
    mappers = [each for each in mappers if each.class_.__module__ in sys.modules]
    by_table = {mapper.local_table: mapper.class_ for mapper in mappers if not mapper.inherits}
    return [
        Model(
            mapper.class_,
            mapper.get_property_by_column(mapper.primary_key[0]).key,
            [_field_of(mapper, each, by_table) for each in _columns(mapper)],
            bool(re.fullmatch(r"(User|Account|Member)s?(Model)?", mapper.class_.__name__)),
        )
        for mapper in sorted(mappers, key=lambda each: each.class_.__name__)
    ]


def _columns(mapper: Any) -> list[Any]:
    return [each for each in mapper.column_attrs if getattr(each.columns[0], "table", None) is not None]


def _field_of(mapper: Any, attribute: Any, by_table: dict[Any, type]) -> Field:
    column = attribute.columns[0]
    is_counted = column.primary_key and column is mapper.local_table._autoincrement_column
    is_filled = (
        column.nullable or is_counted or column.default is not None or column.server_default is not None
    )
    made = Field(attribute.key, required=not is_filled, unique=bool(column.unique))
    with suppress(NotImplementedError):
        made.kind = _KINDS.get(
            getattr(column.type, "impl_instance", column.type).python_type.__name__, "text"
        )
    made.most = getattr(column.type, "length", None) if made.kind == "text" else None
    made.choices = tuple(getattr(column.type, "enum_class", None) or getattr(column.type, "enums", ()))
    for key in column.foreign_keys:
        made.kind, made.target, made.column = "reference", by_table.get(key.column.table), attribute.key
    return made


def rows(model: Model, session: Any) -> list[dict[str, Any]]:
    """Nothing is flushed or loaded, so the session stays as the test left it."""
    import sqlalchemy

    mapper: Any = sqlalchemy.inspect(model.cls)
    connection = session.connection(bind_arguments={"mapper": mapper})
    table = mapper.local_table
    if not sqlalchemy.inspect(connection).has_table(table.name, table.schema):
        return []
    columns = [each.columns[0].label(each.key) for each in _columns(mapper)]
    return [dict(row._mapping) for row in connection.execute(sqlalchemy.select(*columns))]


def link_of(_model: Model) -> None:
    return None


def create(_model: Model, name: str, variable: str, arguments: str, session: str) -> list[str]:
    return [f"{variable} = {name}({arguments})", f"{session}.add({variable})", f"{session}.commit()"]


def save(_variable: str, session: str) -> str:
    return f"{session}.commit()"


def refresh(variable: str, session: str) -> str:
    return f"{session}.refresh({variable})"


def select(_model: Model, name: str, conditions: str, session: str) -> str:
    """An expression that has `count()`."""
    return f"{session}.query({name})" + (f".filter_by({conditions})" if conditions else "")


def one(model: Model, name: str, conditions: str, session: str) -> str:
    """The row that meets the conditions. Without any, the newest."""
    ending = ".one()" if conditions else f".order_by({name}.{model.key}.desc()).first()"
    return select(model, name, conditions, session) + ending


def is_session(value: object) -> bool:
    """`value` may also be a class, from an annotation."""
    from sqlalchemy.orm import Session, scoped_session

    return issubclass(value if isinstance(value, type) else type(value), (Session, scoped_session))


def close_connections() -> None:
    """Empties the pools, so that each database is connected to again. One in memory would be lost."""
    from sqlalchemy.engine import Engine

    for engine in [each for each in gc.get_objects() if issubclass(type(each), Engine)]:
        is_in_memory = engine.name == "sqlite" and (not engine.url.database or "memory" in str(engine.url))
        if not is_in_memory and not engine.dialect.is_async:
            engine.dispose()
