"""Django's test databases, as pytest-django makes them. `databases.py` describes the functions."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator
from typing import Any

import django
from django.apps import apps
from django.conf import settings
from django.db import connections
from django.db.backends.base.creation import BaseDatabaseCreation
from django.db.backends.signals import connection_created
from django.db.models import signals

from ..databases import CHANGES_CONNECTION, Copies, Databases, Templates
from ..postgresql import Server

_SETUP = "django_db_setup"
_create_test_db = BaseDatabaseCreation.create_test_db
#: The server of each template, and the aliases whose connections hold a state.
_templates: dict[str, Server] = {}
_changed: set[str] = set()


def fixtures_of(item: Any) -> list[str]:
    if "django_db_blocker" not in getattr(item, "fixturenames", ()):
        return []
    test = sys.modules.get("django.test")
    if test and item.cls and issubclass(item.cls, test.SimpleTestCase):
        return [_SETUP] if item.cls.databases else []
    return [_SETUP] if item.get_closest_marker("django_db") or _SETUP in item.fixturenames else []


def servers() -> list[Server]:
    return [_server_of(each) for each in _connections() if each.vendor == "postgresql"]


def make_templates(templates: Templates) -> None:
    def create(connection: Any, keeps: bool, migrate: Callable[[], None]) -> None:
        if connection.vendor == "postgresql":
            server = _server_of(connection)
            name = templates.new_name(server)
            _templates[name] = server
            _rename(connection, name, keeps, templates)
        fingerprint = _fingerprint()
        with templates.migrating() as modules, _noting_models(modules), templates.maintaining():
            migrate()
            modules.update(_schema_modules(connection))
        if connection.vendor == "postgresql":
            _close(connection)
            template = name + "_migrated"
            with templates.session(server) as session:
                if session.has_own_settings(name):
                    templates.give_up("the test database has settings of its own")
                session.copy(name, template)
            connection.execute_wrappers.append(_note_change)
        else:
            template = os.path.join(templates.folder, f"migrated-{len(templates.catalog['migrated'])}")
            with contextlib.closing(sqlite3.connect(template)) as file:
                connection.connection.backup(file)
        templates.catalog["migrated"][connection.alias] = {"template": template, "fingerprint": fingerprint}

    _replace_creation(create)


def close_connections() -> None:
    for connection in _connections():
        is_ours = connection.settings_dict["NAME"] in _templates or connection.vendor == "sqlite"
        is_idle = connection.autocommit and not connection.in_atomic_block
        if is_ours and is_idle and connection.alias not in _changed:
            _close(connection)


def use_copies(copies: Copies) -> None:
    copy_of = functools.cache(lambda template: copies.copy_of(_templates[template], template))
    for options in (each.settings_dict for each in _connections() if _templates):
        if options["NAME"] in _templates:
            options["NAME"] = options["TEST"]["NAME"] = copy_of(options["NAME"])

    def create(connection: Any, keeps: bool, migrate: Callable[[], None]) -> None:
        migrated = copies.catalog["migrated"].get(connection.alias)
        if migrated is None:
            copies.give_up("a database has no template")
        template, is_postgresql = migrated["template"], connection.vendor == "postgresql"
        if copies.migrates or migrated["fingerprint"] != _fingerprint():
            if is_postgresql:
                with copies.session(_server_of(connection)) as session:
                    name = copies.free_name(session)
                _rename(connection, name, keeps, copies)
            with copies.maintaining():
                migrate()
            return
        name = connection.creation._get_test_db_name()
        if is_postgresql:
            name = copies.copy_of(_server_of(connection), template)
        elif not connection.creation.is_in_memory_db(name):
            name = os.path.join(copies.folder, os.path.basename(template) + ".sqlite3")
        _close(connection)
        settings.DATABASES[connection.alias]["NAME"] = connection.settings_dict["NAME"] = name
        connection.ensure_connection()
        if not is_postgresql:
            with contextlib.closing(sqlite3.connect(f"file:{template}?immutable=1", uri=True)) as file:
                file.backup(connection.connection)

    _replace_creation(create)


def _replace_creation(create: Callable[[Any, bool, Callable[[], None]], None]) -> None:
    def create_test_db(creation: Any, *args: Any, **options: Any) -> Any:
        connection = creation.connection
        if args or connection.vendor not in ("postgresql", "sqlite"):
            return _create_test_db(creation, *args, **options)
        serializes = options.pop("serialize", False)
        if django.VERSION < (6,):
            options["serialize"] = False
        # The database is ours to drop, or is a file that the sandbox puts back.
        creation._destroy_test_db = lambda *_: None
        create(connection, options.get("keepdb", False), lambda: _create_test_db(creation, **options))
        if serializes:
            connection._test_serialized_contents = creation.serialize_db_to_string()
        return connection.settings_dict["NAME"]

    BaseDatabaseCreation.create_test_db = create_test_db


def _rename(connection: Any, name: str, keeps: bool, databases: Databases) -> None:
    """Has Django use our name. With `--reuse-db`, the database starts as a copy of the kept one."""
    creation = connection.creation
    theirs = vars(creation).setdefault("whotests_usual_name", creation._get_test_db_name())
    if keeps:
        with databases.session(_server_of(connection)) as session:
            if session.exists(theirs):
                databases.copy_theirs(session, theirs, name)
    connection.settings_dict["TEST"]["NAME"] = name


def _connections() -> list[Any]:
    return [connections[alias] for alias in connections] if settings.configured else []


def _server_of(connection: Any) -> Server:
    return Server.of(connection.Database.__name__, connection.get_connection_params())


def _close(connection: Any) -> None:
    """Django keeps a database in memory open, and a fork copies it."""
    connection.close()
    if connection.settings_dict["OPTIONS"].get("pool"):
        connection.close_pool()


def _note_change(execute: Callable[..., Any], sql: object, params: Any, many: bool, context: Any) -> Any:
    if CHANGES_CONNECTION.match(str(sql)):
        _changed.add(context["connection"].alias)
    return execute(sql, params, many, context)


def _fingerprint() -> str:
    """What Django itself reads of the models after migrating, and the receivers that migrations can reach."""
    options = ("label", "db_table", "managed", "permissions", "default_permissions", "verbose_name_raw")
    models = [[getattr(model._meta, name) for name in options] for model in apps.get_models()]
    receivers = [
        len(each.receivers) for each in (signals.pre_migrate, signals.post_migrate, connection_created)
    ]
    return hashlib.sha256(repr([list(apps.app_configs), models, receivers]).encode()).hexdigest()


@contextlib.contextmanager
def _noting_models(modules: set[str]) -> Iterator[None]:
    """A migration can use a real model without importing it."""

    def note(sender: Any, **_: Any) -> None:
        modules.update(each.__module__ for each in sender.__mro__)

    signals.pre_init.connect(note)
    try:
        yield
    finally:
        signals.pre_init.disconnect(note)


def _schema_modules(connection: Any) -> set[str]:
    """The settings, the migrations, and the models whose tables are made without migrations."""
    from django.db.migrations.loader import MigrationLoader

    loader = MigrationLoader(None, ignore_no_migrations=True)
    migrates = connection.settings_dict["TEST"].get("MIGRATE", True)
    classes = [type(each) for each in loader.disk_migrations.values()]
    for model in apps.get_models():
        if not migrates or model._meta.app_label in loader.unmigrated_apps:
            classes += model.__mro__
    return {settings.SETTINGS_MODULE, *(each.__module__ for each in classes)}
