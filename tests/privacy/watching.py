"""Run a command under strace, which also sees what native code and child processes connect to and write."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

_OPENING = ["open", "openat", "openat2"]
_CHANGING = [
    *("creat", "mkdir", "mkdirat", "mknod", "mknodat", "rmdir", "unlink", "unlinkat", "truncate"),
    *("rename", "renameat", "renameat2", "chmod", "fchmodat", "chown", "lchown", "fchownat"),
    *("utime", "utimes", "utimensat", "setxattr", "lsetxattr", "removexattr", "lremovexattr"),
]
_LINKING = ["link", "linkat", "symlink", "symlinkat"]
_SENDING = ["connect", "sendto", "sendmsg", "sendmmsg"]

_CALL = re.compile(r"^(\d+) +(?:(\w+)\(|<\.\.\. \w+ resumed>)(.*)$", re.MULTILINE)
_PATH = re.compile(r'(?:<([^<>]*)>, )?"((?:[^"\\]|\\.)*)"')  # after the folder that it is relative to
_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"')
# Devices, memory that has a name, and Python's own bytecode.
_NOT_DATA = re.compile(r"/dev/(null|tty|shm/sem\..*)|/proc/.*|.*/__pycache__(/[^/]*\.pyc[.\d]*)?")


@dataclass
class Watched:
    """What was attempted, whether or not it succeeded. It is filled in when the command has ended."""

    process: subprocess.Popen
    addresses: set[tuple[str, int]] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)

    def written_outside(self, *places):
        return {path for path in self.written if not any(path.is_relative_to(it.resolve()) for it in places)}


@contextmanager
def watching(command, log, cwd, env, may_connect=False, **options):
    """Unless it `may_connect`, each connection is noted and fails before it is made."""
    calls = ",".join(f"?{call}" for call in _OPENING + _CHANGING + _LINKING + _SENDING)
    strace = ["strace", "--follow-forks", "--seccomp-bpf", "-y", "-o", log, f"--trace={calls}"]
    if not may_connect:
        strace.append("--inject=connect:error=ENETUNREACH")
    with subprocess.Popen([*strace, *command], cwd=cwd, env=env, process_group=0, **options) as process:
        watched = Watched(process)
        try:
            yield watched
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)  # strace itself waits for the command
            process.wait(120)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    for call, arguments in _calls(log.read_text()):
        if call in _SENDING:
            watched.addresses |= {(host, int(port)) for port, host in _ADDRESS.findall(arguments)}
        else:
            paths = (Path(os.path.normpath(Path(cwd.resolve(), *it))) for it in _changed(call, arguments))
            watched.written |= {path for path in paths if not _NOT_DATA.fullmatch(str(path))}


def _calls(trace):
    """Each call's name, and its arguments with its result. Another thread's call may cut its line in two."""
    calls, latest = [], {}
    for thread, name, text in _CALL.findall(trace):
        if name:
            latest[thread] = [name, text]
            calls.append(latest[thread])
        else:
            latest[thread][1] += text
    return calls


def _changed(call, arguments):
    paths = _PATH.findall(arguments)
    if call in _OPENING:
        return paths[:1] if re.search(r"O_(WRONLY|RDWR|CREAT|TRUNC)", arguments) else []
    if call.startswith("mkdir") and "EEXIST" in arguments:
        return []
    return paths[-1:] if call in _LINKING else paths[:2] if call.startswith("rename") else paths[:1]
