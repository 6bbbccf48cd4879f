"""Tells a run that is still being written from one whose process was killed."""

import hashlib
import os
import platform

import psutil


def _machine() -> str:
    # Hashed, since a database is shared with a paper and a host name is nobody's business.
    return hashlib.sha256(platform.node().encode()).hexdigest()[:12]


def this_process() -> str:
    return f"{_machine()}:{os.getpid()}:{psutil.Process().create_time():.0f}"


def is_gone(writer: str) -> bool:
    """False for a process on another machine, which cannot be seen from here."""
    machine, pid, started = writer.split(":")
    if machine != _machine():
        return False
    try:
        process = psutil.Process(int(pid))
        # The start time tells a new process with the same id; it drifts a little when the clock is set.
        return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - int(started)) > 30
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
