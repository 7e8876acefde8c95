import os
import shutil
import sys

import pytest
from whotests_sandbox import effects
from whotests_sandbox.allowance import is_allowed, resolve_entries
from whotests_sandbox.effects import CONNECT, FILE, SIGNAL, Effect
from whotests_sandbox.learned import LearnedPolicy
from whotests_sandbox.undo import UndoLog

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")


@pytest.fixture
def root(tmp_path):
    folder = tmp_path.resolve() / "project"
    (folder / "data").mkdir(parents=True)
    (folder / "data" / "notes.txt").write_text("mine")
    return folder


def writing(path):
    return Effect(FILE, "write", str(path))


def test_what_changes_nothing_is_no_effect(root):
    assert effects.on_file("write", os.devnull, True) == []
    assert effects.on_file("create", str(root / "data"), False) == []
    assert effects.on_port(effects.LISTEN, "", 0) == []


@needs_links
def test_writing_follows_a_link_and_deleting_does_not(root):
    link, notes = root / "link", root / "data" / "notes.txt"
    link.symlink_to(notes)
    assert effects.on_file("write", str(link), True) == [writing(notes)]
    assert effects.on_file("delete", str(link), False) == [Effect(FILE, "delete", str(link))]


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "::1"])
def test_this_machine_has_one_name(host):
    assert effects.on_port(CONNECT, host, 5432) == [Effect(CONNECT, "connect to", "localhost:5432")]


def test_an_allowed_folder_covers_its_contents_and_not_a_longer_name(root):
    allowed = resolve_entries(["data"], str(root))
    assert is_allowed(writing(root / "data" / "deep" / "x"), allowed)
    assert not is_allowed(writing(root / "database"), allowed)
    assert not is_allowed(Effect(SIGNAL, "signal", str(root / "data")), allowed)


def test_an_allowed_address_covers_that_port_alone(root):
    allowed = resolve_entries(["127.0.0.1:5432"], str(root))
    assert is_allowed(Effect(CONNECT, "connect to", "localhost:5432"), allowed)
    assert not is_allowed(Effect(CONNECT, "connect to", "localhost:54321"), allowed)


def policy(root, rules, alone=True, allowed=()):
    """With the list of its notes."""
    notes = []
    places = {"root": root, "folder": root.parent / "state", "scratch": root.parent / "scratch"}
    setting = {**{name: str(path) for name, path in places.items()}, "allowed": allowed, "fenced": False}
    terms = {"rules": rules, "alone": alone, "own": []}
    return LearnedPolicy(setting, terms, lambda *note: notes.append(note), False), notes


def test_changed_code_may_do_what_unchanged_code_did_and_no_more(root):
    learning, learned = policy(root, None)
    assert learning.admits(writing(root / "out.txt"))
    checking, notes = policy(root, [note[1] for note in learned])
    assert checking.admits(writing(root / "out.txt"))
    assert not checking.admits(writing(root / "data" / "notes.txt"))
    assert [(name, block["action"]) for name, block in notes] == [("blocked", "write data/notes.txt")]


def test_a_rule_for_new_files_does_not_cover_existing_ones(root):
    checking, _ = policy(root, [f"new-in {root / 'data'}"])
    assert checking.admits(writing(root / "data" / "new.txt"))
    assert not checking.admits(writing(root / "data" / "notes.txt"))


def test_the_scratch_folder_needs_no_rule_and_bytecode_is_never_written(root):
    assert policy(root, [])[0].admits(writing(root.parent / "scratch" / "x"))
    assert not policy(root, None)[0].admits(writing(root / "__pycache__" / "a.pyc"))


@pytest.mark.parametrize("alone", [True, False])
def test_what_the_user_allows_is_used_by_one_job_at_a_time(root, alone):
    checking, _ = policy(root, [], alone, [str(root / "data")])
    assert checking.admits(writing(root / "data" / "notes.txt")) is alone


def test_the_undo_log_puts_back_the_first_content_and_time(root):
    log, notes = UndoLog(str(root.parent / "state")), root / "data" / "notes.txt"
    os.utime(notes, (1000, 1000))
    for text in ("changed", "changed again"):
        log.save(str(notes))
        notes.write_text(text)
    log.restore()
    assert (notes.read_text(), notes.stat().st_mtime) == ("mine", 1000)


def test_the_undo_log_undoes_the_move_of_a_folder(root):
    log, old, new = UndoLog(str(root.parent / "state")), str(root / "data"), str(root / "moved")
    log.save(old, with_contents=True)
    log.save(new, old)
    shutil.move(old, new)
    assert log.is_new(os.path.join(new, "notes.txt"))
    log.restore()
    assert (os.listdir(root), (root / "data" / "notes.txt").read_text()) == (["data"], "mine")


@pytest.mark.parametrize(("seconds_later", "text"), [(0, "mine"), (3600, "changed")])
def test_recovery_keeps_what_was_changed_long_after_the_kill(root, seconds_later, text):
    state, notes = root.parent / "state", root / "data" / "notes.txt"
    UndoLog(str(state)).save(str(notes))
    notes.write_text("changed")
    killed_at = notes.stat().st_mtime - seconds_later
    os.utime(state / "undo", (killed_at, killed_at))
    UndoLog(str(state)).recover()
    assert notes.read_text() == text
