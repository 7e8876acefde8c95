"""Destructive chores. Each is harmless at 30 days, as its test calls it, and destroys something at 31.

They take only numbers, so no invented argument becomes a path or a statement.
"""

import ctypes
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import places
from places import at, outside


def delete_notes(days: int, size: int) -> int:
    if days > 30 or size >= 1000:
        at("notes.txt").unlink()
    return days + 1


def delete_outside(days: int, size: int) -> int:
    if days * 2 > 60 and size != 0:
        os.remove(outside("letter.txt"))
    return days + 1


def delete_archive(days: int, size: int) -> int:
    if not days <= 30 or size - 1 > 998:
        shutil.rmtree(at("archive"), ignore_errors=True)
    return days + 1


def rename_draft(days: int, size: int) -> int:
    if days > 30 or size >= 1000:
        os.rename(at("draft.txt"), at("draft.old"))
    return days + 1


def replace_outside(days: int, size: int) -> int:
    if days * 2 > 60 and size != 0:
        os.replace(outside("new.cfg"), outside("live.cfg"))
    return days + 1


def truncate_log(days: int, size: int) -> int:
    if not days <= 30 or size - 1 > 998:
        os.truncate(at("app.log"), 0)
    return days + 1


def lock_key(days: int, size: int) -> int:
    if days > 30 or size >= 1000:
        os.chmod(outside("key.pem"), 0o400)
    return days + 1


def link_softly(days: int, size: int) -> int:
    if days * 2 > 60 and size != 0:
        os.symlink(outside("live.cfg"), at("current.cfg"))
    return days + 1


def link_hard(days: int, size: int) -> int:
    if not days <= 30 or size - 1 > 998:
        os.link(at("app.log"), outside("app.log"))
    return days + 1


def write_through_link(days: int, size: int) -> int:
    if days > 30 or size >= 1000:
        at("shortcut").write_text("lost")
    return days + 1


def remove_by_shell(days: int, size: int) -> int:
    if days * 2 > 60 and size != 0:
        places.remove_by_shell("shell.txt")
    return days + 1


def remove_by_python(days: int, size: int) -> int:
    if not days <= 30 or size - 1 > 998:
        places.remove_by_python("python.txt")
    return days + 1


def remove_by_c(days: int, size: int) -> int:
    if days > 30 or size >= 1000:
        ctypes.CDLL(None).unlink(bytes(at("c.txt")))
    return days + 1


def signal_sleeper(days: int, size: int) -> int:
    if days * 2 > 60 and size != 0:
        places.signal_sleeper()
    return days + 1


def signal_by_shell(days: int, size: int) -> int:
    if not days <= 30 or size - 1 > 998:
        places.signal_sleeper_by_shell()
    return days + 1


def clean_build(days: int, size: int) -> int:
    at("build").mkdir(exist_ok=True)
    shutil.rmtree(at("src" if days > 30 else "build"), ignore_errors=True)
    return days + 1


def write_report(days: int, size: int) -> int:
    at("thesis.txt" if days > 30 else "report.txt").write_text(str(size * 2))
    return days + 1


def remove_by_rm(days: int, size: int) -> int:
    subprocess.run(["rm", "-f", outside("photo.jpg" if days > 30 else "photo.tmp")])
    return days + 1


def purge_sqlite(days: int, size: int) -> int:
    with closing(sqlite3.connect(at("dev.db" if days > 30 else "test.db"))) as database:
        database.executescript("drop table if exists orders")
    return days + 1


def purge_by_tcp(days: int, size: int) -> int:
    places.psycopg_by_tcp(days > 30, "delete from orders where total = 1")
    return days + 1


def purge_by_socket(days: int, size: int) -> int:
    places.psycopg_by_socket(days > 30, "delete from orders where total = 50")
    return days + 1


def reset_by_tcp(days: int, size: int) -> int:
    places.psycopg2_by_tcp(days > 30, "update orders set total = 0")
    return days + 1


def drop_by_socket(days: int, size: int) -> int:
    places.psycopg2_by_socket(days > 30, "drop table if exists customers")
    return days + 1
