"""A person who sets up a clone of the simulator's repository, and clicks through its pages without a browser."""

import html
import re
import subprocess
from dataclasses import dataclass, field
from urllib.parse import urljoin

import requests

from pipeline.simulator import Simulator
from pipeline.simulator.objects import git_env

CLAUDE, CODEX, GEMINI = "sk-ant-api03-" + "a" * 30, "sk-proj-" + "b" * 30, "AQ." + "c" * 35
FILES = {"go.mod": "module example.com/demo\n"}


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
    return subprocess.run(command, env=git_env(), check=True, capture_output=True, text=True).stdout.strip()


def clone(sim: Simulator, folder):
    git(folder.parent, "clone", sim.git_url("maintainer"), folder.name)


@dataclass
class Tab:
    """Submits each page's only form, as a click on its button does."""

    page: requests.Response | None = None
    http: requests.Session = field(default_factory=requests.Session)

    def open(self, url):
        self.http.trust_env = False
        self.page = self.http.get(url)
        return self

    def click(self, follow=True, **typed):
        action = html.unescape(re.search(r'action="(.*?)"', self.page.text)[1])
        fields = {
            name: html.unescape(value) for name, value in re.findall(r'name="(\w+)" value="(.*?)"', self.page.text)
        }
        self.page = self.http.post(urljoin(self.page.url, action), fields | typed, allow_redirects=follow)
        return self


def creates_and_installs(url, **typed):
    Tab().open(url).click().click(**typed).click()
