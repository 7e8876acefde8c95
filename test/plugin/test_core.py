import os
import re
import subprocess
import sys
import types
from pathlib import Path
from textwrap import dedent
from unittest import mock

import pytest
import whotests_core
from whotests_core import patterns, programs, unpatched
from whotests_core.channel import LineReader
from whotests_core.modules import module_files
from whotests_core.swap import Source, functions_by_file

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and timers")


def in_child(code, given=b""):
    """For code that takes over or limits its process."""
    env = {**os.environ, "PYTHONPATH": str(Path(whotests_core.__file__).parents[1])}
    command = [sys.executable, "-B", "-c", dedent(code)]
    return subprocess.run(command, input=given, env=env, capture_output=True, timeout=60)


def test_lines_are_read_whole_and_an_unfinished_one_is_dropped():
    reading, writing = os.pipe()
    os.write(writing, b"one\ntwo\nthr")
    os.close(writing)
    reader = LineReader(reading)
    assert (reader.get(), reader.has_line()) == (b"one\n", True)
    assert (reader.get(), reader.has_line()) == (b"two\n", False)
    assert reader.get() == b""
    os.close(reading)


def test_a_channel_keeps_its_messages_apart_from_what_is_printed_and_read():
    code = """
        import sys
        from whotests_core.channel import Channel, discard_output
        channel = Channel()
        print("read", repr(sys.stdin.read()))
        channel.hold({"event": "first", **channel.receive()})
        discard_output()
        print("unseen")
        channel.send({"event": "second", "more": channel.receive()})
    """
    child = in_child(code, '{"text": "é"}\n'.encode())
    assert child.stdout == b'\n{"event":"first","text":"\\u00e9"}\n{"event":"second","more":null}\n'
    assert child.stderr.strip() == b"read ''"


@posix_only
def test_a_fork_is_silent_until_it_adopts_the_channel():
    code = """
        import os
        from whotests_core.channel import Channel
        channel = Channel()
        if os.fork() == 0:
            channel.send({"event": "before"})
            channel.adopt()
            channel.send({"event": "after"})
        else:
            os.wait()
    """
    assert in_child(code).stdout.split() == [b'{"event":"after"}']


def test_a_timer_stops_a_loop():
    code = """
        from whotests_core.limits import Timer, TooSlow
        timer = Timer()
        timer.start(0.01)
        try:
            while True:
                pass
        except TooSlow:
            timer.stop()
        print(timer.expired)
    """
    assert in_child(code).stdout.strip() == b"True"


@posix_only
def test_a_time_limit_ends_a_loop_inside_c_code():
    import signal

    code = "from whotests_core.limits import limit_time; limit_time(0.01); sum(range(10**12))"
    assert in_child(code).returncode == -signal.SIGPROF


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
@pytest.mark.parametrize("count_mappings", [False, True])
def test_a_memory_limit_is_on_top_of_what_is_in_use(count_mappings):
    code = f"""
        from whotests_core.limits import limit_memory
        held = bytes(100 << 20)
        limit_memory(50, {count_mappings})
        print(len(bytes(20 << 20)) >> 20)
        bytes(80 << 20)
    """
    child = in_child(code)
    assert (child.stdout.strip(), child.stderr.split()[-1]) == (b"20", b"MemoryError")


SHOP = """\
class Base:
    def price(self):
        return 10

class Sale(Base):
    __cut = 3

    def price(self):
        return super().price() - self.__cut

def double(n):
    '''Twice.'''
    def inner():
        return n * 2
    return inner()
"""


@pytest.fixture
def source():
    return Source("<shop>", SHOP.splitlines(keepends=True))


def test_scopes_are_the_outermost_functions(source):
    found = [(scope.classes, scope.name, scope.body, scope.last) for scope in source.scopes]
    assert found == [(("Base",), "price", 3, 3), (("Sale",), "price", 9, 9), ((), "double", 13, 15)]


@pytest.mark.parametrize(
    ("line", "price"), [("return super().price() + self.__cut", 13), ("return self.__cut", 3)]
)
def test_a_changed_method_keeps_its_class_and_its_line(source, line, price):
    shop = {}
    exec(compile(SHOP, "<shop>", "exec"), shop)
    method = shop["Sale"].price
    assert method in functions_by_file()["<shop>"]
    method.__code__ = source.changed(source.scopes[1], 9, 9, f"        {line}\n")
    assert (shop["Sale"]().price(), method.__code__.co_firstlineno) == (price, 8)


@pytest.mark.parametrize("text", ["    return (\n", "    return 1\nx = 2\n"])
def test_a_change_that_is_not_one_valid_function_gives_no_code(source, text):
    assert source.changed(source.scopes[2], 15, 15, text) is None


@pytest.mark.parametrize(
    "command", ['"C:\\My Python\\python" -I x.py', [b"C:\\My Python\\python", "-I", Path("x.py")]]
)
def test_words_of_a_command(command):
    assert programs.words_of(command) == ["C:\\My Python\\python", "-I", "x.py"]


@pytest.mark.parametrize(
    ("arguments", "reads"),
    [
        ("x.py -I", True),
        ("-u -m tool -S", True),
        ("-WIgnore x.py", True),
        ("-I x.py", False),
        ("-uE -c 1", False),
    ],
)
def test_which_options_isolate_python(arguments, reads):
    assert programs.reads_environment(arguments.split()) is reads


@pytest.mark.parametrize(
    ("first_line", "is_python"),
    [("#!/usr/bin/env python3", True), ("#!/usr/bin/python -I", False), ("#!/bin/sh", False)],
)
def test_a_script_is_python_by_its_first_line(tmp_path, first_line, is_python):
    (tmp_path / "tool").write_text(first_line + "\n")
    assert programs.runs_python(str(tmp_path / "tool")) is is_python


def test_our_os_neither_sees_nor_calls_a_mock(tmp_path):
    with mock.patch("os.stat", side_effect=OSError) as stat:
        exists = unpatched.os.path.exists(tmp_path)
    assert (exists, stat.call_count) == (True, 0)


def test_listing_modules_does_not_load_a_lazy_one(monkeypatch):
    class Lazy(types.ModuleType):
        def __getattribute__(self, name):
            raise AssertionError("loaded")

    lazy = Lazy("lazy")
    lazy.__file__ = "lazy.py"
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "lazy", lazy)
        files = module_files()
    assert files["lazy"] == "lazy.py"


def test_a_pattern_that_warns_or_fails_is_not_cached():
    re.purge()
    patterns.compile_patterns([("a+b", int(re.I)), ("[[a]", 0), ("(", 0)])
    assert patterns.compiled_patterns() == [("a+b", int(re.I))]
