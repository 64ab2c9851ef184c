"""An empty home and project, and a PATH that holds only what a test puts there. `.ci/installed` runs these tests."""

import os
import shutil
import subprocess
from pathlib import Path

from build import CRATE

PACKAGES = Path(os.environ["PACKAGES"])
VERSION = CRATE["version"]
ARCHIVE = PACKAGES / "gstack-linux-x86_64.tar.gz"
[WHEEL] = PACKAGES.glob("*.whl")
NPM_MAIN = PACKAGES / f"g-stack-cli-{VERSION}.tgz"
NPM_BINARY = PACKAGES / f"g-stack-cli-linux-x64-{VERSION}.tgz"
NEW_NODE = Path(os.environ["REAL_TOOLS"], "node")


class Machine:
    def __init__(self, root):
        self.root, self.bin, self.home, self.project = root, root / "bin", root / "home", root / "project"
        for folder in [self.bin, self.home, self.project]:
            folder.mkdir()
        self.variables = {"HOME": str(self.home), "PATH": str(self.bin)}

    def link(self, *programs):
        for program in programs:
            (self.bin / Path(program).name).symlink_to(shutil.which(program))

    def fake(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (self.bin / name).chmod(0o755)

    def write(self, path, text):
        (self.project / path).parent.mkdir(parents=True, exist_ok=True)
        (self.project / path).write_text(text)

    def start(self, *command, variables=None):
        pipes = {stream: subprocess.PIPE for stream in ["stdin", "stdout", "stderr"]}
        return subprocess.Popen(command, cwd=self.project, env=self.variables | (variables or {}), text=True, **pipes)

    def run(self, *command, stdin="", variables=None):
        process = self.start(*command, variables=variables)
        stdout, stderr = process.communicate(stdin)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def ok(self, *command, stdin=""):
        result = self.run(*command, stdin=stdin)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def npm_install(self, *arguments):
        """Installs as docs/setup.md says, with this machine's folder as npm's global one."""
        self.link(NEW_NODE)
        self.ok(shutil.which("npm"), "install", "--global", "--offline", "--prefix", self.root, *arguments)
