"""Sees what code depends on besides lines: files, environment variables and other programs.

An input is a path, or `subject?kind` as src/attribution/inputs.ts describes.
"""

from __future__ import annotations

from types import CodeType

from whotests_core import audit
from whotests_core.programs import caller_of, runs_python, will_record, words_of
from whotests_core.unpatched import os

from ..parallel.resources import Resources
from ..project import FOREIGN_FOLDERS
from .commands import SIMPLE_PROGRAMS, files_named_by, places_of_program, script_of
from .lookups import listen_to_lookups
from .variables import Variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import FrameType
    from typing import Any

    from ..project import Project

INPUT, OPAQUE = "input", "opaque"
# Tells Python subprocesses how to record.
CHILD_VARIABLE = "WHOTESTS_SUBPROCESS"

# They read code, or look for it, on behalf of the import system, of pytest or of a traceback.
MACHINERY = (
    *("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata"),
    *("_pytest.", "linecache", "coverage.", "pytest_cov.", "whotests_", "pkg_resources"),
)
# They read Python source to pick examples, to instrument it or to show it, which decides no outcome.
SOURCE_READERS = (
    *("hypothesis.", "_hypothesis_", "typeguard.", "beartype.", "inline_snapshot."),
    *("executing.", "asttokens.", "stack_data."),
)
# Files that many tools share, each with a section of its own.
SHARED_CONFIGURATIONS = ("pyproject.toml", "setup.cfg", "tox.ini")
METADATA_FOLDERS = (".dist-info", ".egg-info")
# Files of secrets, whose plain hash would let someone test a guess.
SECRET_FILES = (".env", ".env.local")
# They look for files for whoever called them.
PATH_MODULES = frozenset(["genericpath", "posixpath", "ntpath", "pathlib", "os", "glob", "shutil"])
# These of their functions do their job whether or not the path exists.
INDIFFERENT_FUNCTIONS = frozenset(["realpath", "resolve", "makedirs", "mkdir"])
NO_LOOKUPS = (*MACHINERY, *SOURCE_READERS, "inspect", "tempfile")
# They start programs to ask about the machine, or to do their own work.
SYSTEM_QUERIES = ("platform", "ctypes.util", "uuid", "execnet", "multiprocessing")


class Observer:
    def __init__(
        self,
        project: Project,
        on_code: Callable[[CodeType, FrameType | None], None],
        on_note: Callable[[str, str], None],
    ) -> None:
        """`on_code` gets the project's code before it runs, with the frame that executes it if one does."""
        self._project = project
        self._on_code = on_code
        self._on_note = on_note
        self._written: set[str] = set()
        self._looked_for: set[str] = set()
        self._created: set[str] = set()
        self._resources = Resources(project, on_note)

    def start(self) -> None:
        audit.listen("exec", lambda args, frame: self._code(args[0], frame))
        audit.listen("function.__new__", lambda args, frame: self._code(args[0], None))
        audit.listen("object.__setattr__", lambda args, frame: self._code(args[2], None))
        audit.listen("open", self._open)
        audit.listen("sqlite3.connect", self._connect)
        audit.listen("ctypes.dlopen", lambda args, frame: self._load_library(args[0]))
        # Only a compiled extension comes with a file name.
        audit.listen("import", lambda args, frame: self._read(args[1]))
        audit.listen("os.listdir", self._list)
        audit.listen("os.scandir", self._list)
        audit.listen("os.mkdir", lambda args, frame: self._create(args[0], args[2]))
        audit.listen("os.rename", lambda args, frame: self._create(args[1], args[3]))
        audit.listen("subprocess.Popen", lambda args, frame: self._start(frame, *args))
        audit.listen("os.exec", lambda args, frame: self._start(frame, args[0], args[1], None, args[2]))
        audit.listen(
            "os.posix_spawn", lambda args, frame: self._start(frame, args[0], args[1], None, args[2])
        )
        audit.listen("os.spawn", lambda args, frame: self._start(frame, args[1], args[2], None, args[3]))
        audit.listen("os.system", lambda args, frame: self._start(frame, "a shell", ["", *args], None, None))
        listen_to_lookups(self._look_for)
        self._resources.start()
        Variables(self._project, lambda name: self._on_note(INPUT, f"{name}?variable")).start()

    def _code(self, code: object, frame: FrameType | None) -> None:
        if type(code) is CodeType and self._project.source_of(code.co_filename):
            self._on_code(code, frame)

    def _open(self, args: tuple[Any, ...], frame: FrameType) -> None:
        name, _, flags = args
        if isinstance(name, int):
            return
        name = os.fsdecode(name)
        if name.endswith(("METADATA", "PKG-INFO", "entry_points.txt")) and self._open_metadata(name, frame):
            return
        path = None if name.endswith(".pyc") else self._project.path_of(name)
        if path is None:
            return
        if flags & os.O_CREAT:
            self._create(name)
        if flags & os.O_TRUNC or flags & os.O_RDWR and flags & os.O_EXCL:
            self._written.add(path)
        # An os.open of a bare name may be relative to a folder's descriptor, as in shutil.rmtree.
        elif flags & os.O_WRONLY or (args[1] is None and frame.f_globals.get("__name__") == "shutil"):
            return
        elif path not in self._written and not is_bookkeeping(frame, path):
            file = path.rpartition("/")[2]
            if file in SHARED_CONFIGURATIONS and not self._is_for_tests(frame):
                path += "?settings"
            self._note_content(path)

    def _note_content(self, path: str) -> None:
        self._on_note(INPUT, f"{path}?secret" if path.rpartition("/")[2] in SECRET_FILES else path)

    def _look_for(self, name: Any, function: str, frame: FrameType) -> None:
        """`function` is the one that was called: os.stat, or one that is built on it."""
        module = frame.f_globals.get("__name__", "")
        while module.partition(".")[0] in PATH_MODULES and frame.f_back:
            function, frame = frame.f_code.co_name, frame.f_back
            module = frame.f_globals.get("__name__", "")
        if module.startswith(NO_LOOKUPS) or function in INDIFFERENT_FUNCTIONS or isinstance(name, int):
            return
        name = os.fsdecode(name)
        path = self._project.path_of(name)
        if not path or path in self._written or path in self._created or is_generated(path):
            return
        by_project = self._project.source_of(frame.f_code.co_filename)
        # Libraries check on the files of loaded modules, whose lines tell more.
        if path.endswith(".py") and not by_project and os.path.isfile(name):
            return
        self._looked_for.add(path)
        self._on_note(INPUT, f"{path}?exists")
        if by_project and function in ("stat", "lstat", "getsize") and os.path.isfile(name):
            self._note_content(path)

    def _create(self, name: Any, folder_descriptor: int = -1) -> None:
        """What the run creates is no input, even if it looks for it first. A fresh checkout lacks it."""
        path = self._project.path_of(os.fsdecode(name)) if folder_descriptor == -1 else None
        if path and not os.path.lexists(name):
            self._created.add(path)
            if path in self._looked_for:
                self._on_note(INPUT, f"{path}?made")

    def _open_metadata(self, name: str, frame: FrameType) -> bool:
        """Notes a read of a package's metadata. False if the file is to be treated like any other."""
        folder, file = os.path.split(name)
        if not folder.endswith(METADATA_FOLDERS):
            return False
        path = self._project.path_of(name)
        if path and not caller_of(frame).startswith(MACHINERY):
            return False
        if file == "entry_points.txt":
            # pytest finds its plugins here. The environment's fingerprint covers those outside the workspace.
            if path:
                self._on_note(INPUT, path)
        elif self._is_for_tests(frame):
            package = os.path.splitext(os.path.basename(folder))[0].partition("-")[0].lower()
            self._on_note(INPUT, path or f"{package}?version")
        return True

    def _is_for_tests(self, frame: FrameType | None) -> bool:
        """Whether the project's code or a test asked, and not a library that is being imported or set up."""
        while frame:
            code = frame.f_code
            if code.co_name == "pytest_runtest_protocol" or self._project.source_of(code.co_filename):
                return True
            if code.co_name == "_call_with_frames_removed":
                return False
            frame = frame.f_back
        return False

    def _connect(self, args: tuple[Any, ...], frame: FrameType) -> None:
        name, mode = database_of(os.fsdecode(args[0]))
        if name and mode in ("rw", "rwc"):
            self._resources.use_database(name)
        path = self._project.path_of(name) if name and mode != "memory" else None
        if not path:
            return
        if mode == "rwc" and not os.path.isfile(name):
            self._create(name)
            self._written.add(path)
        # A database that a plugin opens for itself is its state, which the run is about to rewrite.
        above = None if caller_of(frame).startswith(MACHINERY) else frame
        while above and not self._project.source_of(above.f_code.co_filename):
            above = above.f_back
        if above:
            self._read(name)

    def _load_library(self, name: Any) -> None:
        # The system searches its own folders for a bare name.
        if name and (os.path.dirname(name) or os.path.isfile(name)):
            self._read(name)

    def _read(self, name: Any) -> None:
        path = self._project.path_of(os.fsdecode(name)) if name else None
        if path and path not in self._written:
            self._note_content(path)

    def _list(self, args: tuple[Any, ...], frame: FrameType) -> None:
        if isinstance(args[0], int) or caller_of(frame).startswith(MACHINERY):
            return
        prefix = self._project.prefix_of(os.path.abspath(os.fsdecode(args[0] or ".")))
        if prefix is not None:
            self._on_note(INPUT, prefix or "./")

    def _start(
        self, frame: FrameType, program: Any, words: Any, cwd: Any, env: Mapping[Any, Any] | None
    ) -> None:
        if caller_of(frame).startswith(SYSTEM_QUERIES):
            return
        words = words_of(words)
        program, folder = os.fsdecode(program or words[0]), os.fsdecode(cwd or "")
        places = [*places_of_program(program, folder, env)]
        for name in places:
            path = self._project.path_of(name)
            if path and path not in self._written and path not in self._created:
                self._on_note(INPUT, f"{path}?exists")
                if not path.endswith(".py"):
                    self._read(name)
        arguments = words[1:]
        if places[-1] in SIMPLE_PROGRAMS:
            for word in arguments:
                self._read(os.path.join(folder, word))
            return
        if not runs_python(program):
            self._on_note(OPAQUE, f"starts {os.path.basename(program)}")
        elif not will_record(arguments, os.environ if env is None else env, CHILD_VARIABLE):
            self._on_note(OPAQUE, "starts Python in isolation, or with an environment of its own")
        else:
            # A Python that records itself reports the files that it opens, but not its own script.
            arguments = script_of(arguments)
        for name in files_named_by(arguments, folder):
            # Python files are compared by their syntax instead.
            if not name.endswith(".py"):
                self._read(name)


def database_of(name: str) -> tuple[str, str]:
    """The file and the mode in what was passed to sqlite3.connect: a path, or a `file:` URI."""
    if not name.startswith("file:"):
        return name, "memory" if name == ":memory:" else "rwc"
    path, _, query = name[len("file:") :].partition("#")[0].partition("?")
    if path.startswith("//"):
        path = "/" + path[2:].partition("/")[2]
    first, *escapes = os.fsencode(path).split(b"%")
    path = os.fsdecode(first + b"".join(bytes([int(each[:2], 16)]) + each[2:] for each in escapes))
    if os.name == "nt" and path[2:3] == ":":
        path = path[1:]
    modes = [option[len("mode=") :] for option in query.split("&") if option.startswith("mode=")]
    return path, "memory" if path == ":memory:" else modes[-1] if modes else "rwc"


def is_generated(path: str) -> bool:
    name = path.rpartition("/")[2]
    return (
        name in FOREIGN_FOLDERS
        or name.partition(".coverage.")[0] in ("", ".coverage")
        or name.endswith(".pyc")
    )


def is_bookkeeping(frame: FrameType, path: str) -> bool:
    caller = caller_of(frame)
    if frame.f_code.co_name == "get_data" and not path.endswith(".py"):
        # pkgutil.get_data reads through the module's loader.
        return False
    if caller in ("zipimport", "runpy", "pkgutil") and path.endswith(".py"):
        # A script that is about to run, whose lines tell more.
        return True
    if caller == "linecache":
        # Source that is read for inspect.getsource can decide a test. Source for a traceback cannot.
        above: FrameType | None = frame
        while above and above.f_globals.get("__name__") in ("tokenize", "linecache", "inspect"):
            if above.f_code.co_name == "getsourcelines":
                return above.f_back is None or not asked_by_project(above)
            above = above.f_back
    return caller.startswith(MACHINERY) or (path.endswith(".py") and caller.startswith(SOURCE_READERS))


def asked_by_project(frame: FrameType) -> bool:
    while frame.f_back and frame.f_globals.get("__name__") == "inspect":
        frame = frame.f_back
    return not frame.f_globals.get("__name__", "").startswith((*MACHINERY, *SOURCE_READERS, "doctest"))
