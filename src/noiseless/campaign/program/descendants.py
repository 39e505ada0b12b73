"""How a guard keeps hold of every process that its program starts, on POSIX and on Windows.

The guard calls `adopt` before it starts the program, and `end` afterwards.
"""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

import psutil

_GRACE = 2.0  # seconds between asking a process to end and killing it

if sys.platform == "win32":
    import msvcrt

    import pywintypes
    import win32api
    import win32job
    import win32pipe

    # With a hidden console of its own, the guard does not get the driver's Ctrl-C.
    GUARD_OPTIONS: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
    PROGRAM_OPTIONS: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
    ENDING_SIGNALS = (signal.SIGINT, signal.SIGBREAK)

    _jobs: list[Any] = []

    def adopt() -> None:
        """Joins a job that all descendants inherit. Windows kills them if this process dies."""
        job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(job, kind, limits)
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())
        _jobs.append(job.Detach())  # closing it would end this process too

    def _living() -> list[psutil.Process]:
        found = []
        for pid in win32job.QueryInformationJobObject(
            _jobs[0], win32job.JobObjectBasicProcessIdList
        ):
            with suppress(psutil.Error):
                if pid != os.getpid():
                    found.append(psutil.Process(pid))
        return found

    def end_what_guard_left(guard: subprocess.Popen[bytes]) -> None:
        """The job has seen to that."""

    def stdin_has_closed() -> bool:
        try:
            win32pipe.PeekNamedPipe(msvcrt.get_osfhandle(0), 0)
        except pywintypes.error:
            return True
        return False

    def violent_end(status: int) -> str:
        """In words, if the program did not choose this exit status itself."""
        return f"ended by exception {status:#010x}" if status >> 28 in (0x4, 0x8, 0xC) else ""

else:
    import select

    # A session of its own keeps Ctrl-C, and whatever kills the worker's group, from the guard.
    # The program gets a group of its own, since a script may signal its whole group as it ends.
    GUARD_OPTIONS: dict[str, Any] = {"start_new_session": True}
    PROGRAM_OPTIONS: dict[str, Any] = {"process_group": 0}
    ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    _PR_SET_CHILD_SUBREAPER = 36

    def adopt() -> None:
        """Descendants that lose their parent become children of this process, and not of init."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def _living() -> list[psutil.Process]:
        return psutil.Process().children(recursive=True)

    def end_what_guard_left(guard: subprocess.Popen[bytes]) -> None:
        """For a worker whose guard was killed, or could not adopt orphans."""
        if guard.returncode < 0 or sys.platform != "linux":
            for pid in psutil.pids():
                with suppress(OSError):
                    if os.getsid(pid) == guard.pid:
                        os.kill(pid, signal.SIGKILL)

    def stdin_has_closed() -> bool:
        return bool(select.select([sys.stdin], [], [], 0)[0])

    def violent_end(status: int) -> str:
        """In words, if the program did not choose this exit status itself."""
        return f"ended by signal {-status} ({signal.strsignal(-status)})" if status < 0 else ""


def end() -> None:
    ending = psutil.Process.terminate  # first, so that mpirun and its like can end remote ranks
    while living := _living():
        for process in living:
            with suppress(psutil.Error):
                ending(process)
        psutil.wait_procs(living, _GRACE)
        ending = psutil.Process.kill
