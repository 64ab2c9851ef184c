"""Each way to install gives a gstack that does its main job, with no Rust on PATH."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import venv

import pytest

import build
from machine import ARCHIVE, NPM_BINARY, NPM_MAIN, VERSION, WHEEL
from platforms import PLATFORMS


def from_wheel(machine):
    venv.create(machine.root, symlinks=True)
    machine.ok(sys.executable, "-m", "pip", "--python", machine.bin / "python", "install", "--no-index", WHEEL)
    assert (machine.bin / "gstack").read_bytes()[:4] == b"\x7fELF"


def from_npm(machine):
    machine.npm_install(NPM_MAIN, NPM_BINARY)


def from_archive(machine):
    subprocess.run(["tar", "-xzf", ARCHIVE, "-C", machine.bin, "--strip-components=1"], check=True)
    assert ".TH gstack 1" in (machine.bin / "man1/gstack.1").read_text()
    assert "keep-edits" in (machine.bin / "gstack.bash").read_text()


def from_crate(machine):
    shutil.copy(os.path.join(os.environ["CRATE_BIN"], "gstack"), machine.bin)


@pytest.mark.parametrize("install", [from_wheel, from_npm, from_archive, from_crate])
def test_the_main_job(machine, install):
    install(machine)
    assert machine.ok("gstack", "--version") == f"gstack {VERSION}\n"

    machine.ok("gstack", "install", "--harness", "claude-code,pi")
    machine.ok("gstack", "status")
    machine.ok("gstack", "check", "g", "--strict")
    (machine.home / ".claude/skills/g/SKILL.md").unlink()
    assert machine.run("gstack", "status").returncode == 1

    findings = json.loads(machine.run("gstack", "doctor", "--json").stdout)["findings"]
    assert {"check": "path", "level": "ok", "message": f"gstack is {machine.bin}/gstack", "fix": None} in findings

    # `spawn` starts the binary again, as the backend's supervisor.
    answer = build.ROOT / "tests/fixtures/backends/claude/ok.stream.jsonl"
    machine.fake("claude", f"cat > '{machine.root}/brief'; cat '{answer}'")
    report = machine.ok("gstack", "spawn", "--role", "explorer", "--backend", "claude", "--brief", "-", stdin="Why so?")
    assert json.loads(report.splitlines()[0])["status"] == "ok"
    assert "Why so?" in (machine.root / "brief").read_text()


def test_the_linux_binary_needs_no_library(machine):
    from_archive(machine)
    headers = machine.ok(shutil.which("readelf"), "--program-headers", "--dynamic", machine.bin / "gstack")
    assert "LOAD" in headers
    assert "INTERP" not in headers
    assert "NEEDED" not in headers

    # Seen from inside, there is no /lib, /etc, /dev or /proc.
    inside = [shutil.which("unshare"), "--map-root-user", "--root", machine.root, "--wd", "/project", "/bin/gstack"]
    machine.variables["HOME"] = "/home"
    machine.ok(*inside, "install", "--harness", "claude-code")
    machine.ok(*inside, "status")
    machine.ok(*inside, "check", "g", "--strict")
    assert (machine.home / ".claude/skills/g/SKILL.md").is_file()


def test_the_plugins_of_a_release_are_packed(machine):
    from_archive(machine)
    subprocess.run([build.ROOT / ".ci/plugins", machine.bin / "gstack"], cwd=machine.project, check=True)
    with tarfile.open(machine.project / "g-plugin-claude-code.tar.gz") as plugin:
        assert b"Without gstack" in plugin.extractfile("g-plugin-claude-code/skills/g/SKILL.md").read()


def test_the_release_workflows_trial_passes(machine):
    machine.link(shutil.which("npm"), shutil.which("node"))
    machine.variables["PATH"] += f":{os.path.dirname(sys.executable)}:/usr/bin:/bin"
    assert machine.ok(build.ROOT / ".ci/try-packages", WHEEL.parent).count("g for Claude Code") >= 2


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)
def test_installers_take_each_platforms_packages(machine, platform):
    """Only this machine's binary can be built here, so a script stands in for it."""
    machine.fake("stand-in", "true")
    out = machine.root / "out"
    build.pack(machine.bin / "stand-in", platform, out)

    shutil.unpack_archive(out / platform.archive, machine.root)
    assert (machine.root / f"gstack-{platform.name}" / platform.program).is_file()

    wheel_platform, npm_os, npm_cpu = {
        "linux-x86_64": ("musllinux_1_1_x86_64", "linux", "x64"),
        "linux-aarch64": ("manylinux2014_aarch64", "linux", "arm64"),
        "macos-x86_64": ("macosx_15_0_x86_64", "darwin", "x64"),
        "macos-aarch64": ("macosx_15_0_arm64", "darwin", "arm64"),
        "windows-x86_64": ("win_amd64", "win32", "x64"),
    }[platform.name]
    flags = ["--no-index", "--find-links", out, "--only-binary=:all:", "--platform", wheel_platform, "--target", "pip"]
    machine.ok(sys.executable, "-m", "pip", "install", *flags, "g-stack-cli")
    assert (machine.project / "pip/bin" / platform.program).is_file()

    name = f"g-stack-cli-{npm_os}-{npm_cpu}"
    with tarfile.open(out / f"{name}-{VERSION}.tgz") as package:
        manifest = json.load(package.extractfile("package/package.json"))
        assert package.getmember(f"package/bin/{platform.program}").mode == 0o755
    with tarfile.open(out / NPM_MAIN.name) as package:
        main = json.load(package.extractfile("package/package.json"))
    assert (manifest["os"], manifest["cpu"]) == ([npm_os], [npm_cpu])
    assert main["optionalDependencies"][name] == VERSION
    assert "scripts" not in main | manifest
