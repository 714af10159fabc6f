"""A bare repository that stands for the one on GitHub."""

import os
import subprocess

from pipeline.git import Store

REPOSITORY = "acme/shop"
TOKEN = "token-for-the-tests"
_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}


def git(folder, *arguments, stdin=b""):
    done = subprocess.run(["git", *arguments], cwd=folder, env=_ENV, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Remote:
    def __init__(self, root, repository=REPOSITORY):
        self.root = root
        self.folder = root / "server" / f"{repository}.git"
        self.folder.mkdir(parents=True)
        git(self.folder, "init", "-q", "--bare", "--template=", "--initial-branch=main")

    def commit(self, files, parent=None, ref="refs/heads/main"):
        """A file is its content, a pair of mode and content, or None to delete it."""
        script = f"commit {ref}\nmark :1\ncommitter A <a@example.com> 1 +0000\ndata 2\nc\n".encode()
        script += f"from {parent}\n".encode() if parent else b""
        for path, file in files.items():
            name = '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
            mode, content = file if isinstance(file, tuple) else ("100644", file)
            if content is None:
                script += f"D {name}\n".encode()
            elif mode == "160000":
                script += f"M {mode} {content} {name}\n".encode()
            else:
                data = content if isinstance(content, bytes) else content.encode()
                script += f"M {mode} inline {name}\ndata {len(data)}\n".encode() + data + b"\n"
        return git(self.folder, "fast-import", "--force", stdin=script + b"\nget-mark :1\n").decode().strip()

    def hook(self, name, script):
        (self.folder / "hooks").mkdir(exist_ok=True)
        (self.folder / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "hooks" / name).chmod(0o755)

    def store(self, name="store"):
        return Store(self.root / name, str(self.root / "server"), REPOSITORY, TOKEN)
