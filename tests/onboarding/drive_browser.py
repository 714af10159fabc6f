"""Runs `pipeline init` on a terminal, with Chromium as the person's browser. It needs a network of only loopback.

Arguments: the browser and a folder. It prints, as JSON, what the terminal showed and what the simulator holds.
"""

import json
import os
import pty
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from pipeline.simulator import Simulator
from pipeline.simulator.objects import git_env
from tests.onboarding.person import CLAUDE, FILES, clone
from tests.onboarding.project import ACTION, SETTINGS

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
    --disable-component-update --no-proxy-server --remote-debugging-pipe"""
PIPELINE = [sys.executable, "-c", "from pipeline.cli import main; main()"]


class Browser:
    """One tab, driven by the DevTools protocol. Chromium reads that from descriptor 3, and writes it to 4."""

    def __init__(self, program, folder):
        flags = [*FLAGS.split(), f"--user-data-dir={folder}", *["--no-sandbox"] * (os.geteuid() == 0)]
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.sent, self.session = 0, {}
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)

    def call(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            reply = b""
            while (byte := self.process.stdout.read(1)) not in (b"\0", b""):
                reply += byte
            if json.loads(reply).get("id") == self.sent:
                return json.loads(reply).get("result", {})

    def click(self, text):
        """Wait for the button that starts with this text, and click it."""
        button = f"[...document.querySelectorAll('button')].find(each => each.innerText.startsWith({text!r}))"
        script = f"(button => !!button && !button.click())({button})"
        while not self.call("Runtime.evaluate", expression=script).get("result", {}).get("value"):
            time.sleep(0.05)


class Terminal:
    def __init__(self, folder, env, command=(*PIPELINE, "init", "--action", ACTION)):
        self.shown, self.seen = "", 0
        self.pid, self.screen = pty.fork()
        if not self.pid:
            os.chdir(folder)
            os.execvpe(command[0], command, env)

    def wait_for(self, pattern):
        while not (found := re.compile(pattern).search(self.shown, self.seen)):
            with suppress(OSError):
                self.shown += os.read(self.screen, 4096).decode()
                continue
            sys.exit(f"It ended before {pattern}:\n{self.shown}")
        self.seen = found.end()
        return found

    def answer(self, pattern, text=""):
        self.wait_for(pattern)
        os.write(self.screen, f"{text}\n".encode())


def main(program, folder):
    with Simulator(files=FILES) as sim:
        clone(sim, folder / "checkout")
        # `true` stands for the desktop's way to start a browser. The address goes to Chromium from here.
        terminal = Terminal(folder / "checkout", git_env() | sim.env("maintainer") | {"BROWSER": "true"})
        browser = Browser(program, folder / "profile")
        try:
            terminal.answer(r"Create the App.*\[Y/n\]: ")
            browser.call("Page.navigate", url=terminal.wait_for(r"at (http\S+)\s")[1])
            browser.click("Create GitHub App")
            browser.click("Install")
            terminal.answer(r"shown\): ", CLAUDE)
            terminal.answer(r"shown\): ")
            terminal.answer(r"labels.*\[Y/n\]: ")
            terminal.answer(r"pull request.*\[Y/n\]: ")
            browser.call("Page.navigate", url=terminal.wait_for(r"merge (http\S+)\s")[1])
            browser.click("Merge pull request")
            terminal.wait_for("Label an issue")
            while not sim.read_file(SETTINGS):
                time.sleep(0.05)
        finally:
            browser.process.terminate()
            browser.process.wait()
        status = os.waitstatus_to_exitcode(os.waitpid(terminal.pid, 0)[1])
        held = {"secrets": sim.state.secret_values, "settings": sim.read_file(SETTINGS)}
        print(json.dumps({"status": status, "shown": terminal.shown, **held}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
