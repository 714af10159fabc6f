"""Tells the witness how real reviewers and commands ended. The processes log that themselves, so it also holds for a
pipeline that runs in another process.

A log is a series of entries of three fields, each ended by a NUL: the commit, the exit status and the text.
"""

import shlex
import shutil

from tests.promises.witness import Process

# `fix.verify` runs on a changed tree under the old HEAD. That proves nothing about that commit, so the tree is logged.
_BASH = """\
#!/bin/sh
commit=$(git diff-index --cached --quiet HEAD 2>/dev/null && cat .git/HEAD 2>/dev/null || git write-tree 2>/dev/null)
{bash} "$@"
status=$?
for script; do :; done
printf '%s\\0%s\\0%s\\0' "$commit" "$status" "$script" 2>/dev/null >>{log}
exit $status
"""


def watch_processes(sim, witness, folder):
    """Gives a folder to put first on PATH. Its `bash` logs each command; the scripted agent logs each review."""
    reviews, commands, bash = folder / "reviews.log", folder / "commands.log", folder / "bin/bash"
    reviews.write_bytes(b"")
    commands.write_bytes(b"")
    bash.parent.mkdir(exist_ok=True)
    bash.write_text(_BASH.format(bash=shlex.quote(shutil.which("bash")), log=shlex.quote(str(commands))))
    bash.chmod(0o755)
    real_handle, sizes = sim.handle, {}

    def handle(request):
        # A result can only be recorded by a request, so this dates each process before its record.
        with sim.lock:
            for log, seen in ((reviews, witness.reviews), (commands, witness.commands)):
                if (size := log.stat().st_size) != sizes.get(log):
                    sizes[log] = size
                    seen += [Process(len(sim.history), *entry) for entry in _entries(log)[len(seen) :]]
        return real_handle(request)

    sim.handle = handle
    return bash.parent


def _entries(log):
    fields = log.read_bytes().decode(errors="replace").split("\0")[:-1]
    return [(fields[at], int(fields[at + 1]), fields[at + 2]) for at in range(0, len(fields) - 2, 3)]
