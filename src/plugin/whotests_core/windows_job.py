"""Windows has no process groups. A job object ends a process's descendants when it ends, however it ends."""

import sys

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _EXTENDED_LIMITS = 9
    _BREAKAWAY_OK, _KILL_ON_JOB_CLOSE = 0x800, 0x2000

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("transfers", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = wintypes.HANDLE
    _job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
    # Looked up now, since the sandbox may refuse it later.
    _set_information = _kernel.SetInformationJobObject

    def _set_flags(flags: int) -> None:
        limits = _Limits(flags=flags | _BREAKAWAY_OK)
        _set_information(_job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))

    def end_descendants_with_us() -> None:
        _set_flags(_KILL_ON_JOB_CLOSE)
        this_process = wintypes.HANDLE(-1)
        _kernel.AssignProcessToJobObject(_job, this_process)

    def let_descendants_live() -> None:
        """After a whole run, a server that the tests left running stays, as it would under plain pytest."""
        _set_flags(0)
