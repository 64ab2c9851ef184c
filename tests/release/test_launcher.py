"""npm's `gstack` command behaves as the binary does. A script stands in for the binary."""

import json
import signal
import tarfile

import pytest

from machine import NEW_NODE, NPM_MAIN, VERSION

HINT = (
    f"hint: install g-stack-cli-linux-x64-{VERSION}.tgz together with g-stack-cli, "
    "or install again with optional dependencies\n"
)


@pytest.fixture(params=["execve", "child"])
def launcher(request, machine):
    """The command, on a Node that has `process.execve` and on one that lacks it, as Node 20 does."""
    with tarfile.open(NPM_MAIN) as package:
        package.extractall(machine.project, filter="data")
    machine.write("old.cjs", "delete process.execve;" if request.param == "child" else "")
    return [NEW_NODE, "--require", "./old.cjs", "package/gstack.cjs"]


def binary(machine, script, version=VERSION):
    machine.write("node_modules/g-stack-cli-linux-x64/package.json", json.dumps({"version": version}))
    machine.write("node_modules/g-stack-cli-linux-x64/bin/gstack", f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
    path = machine.project / "node_modules/g-stack-cli-linux-x64/bin/gstack"
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("code", [0, 1, 2, 130])
def test_arguments_streams_and_the_exit_code_pass_through(machine, launcher, code):
    binary(machine, f"""printf '[%s]' "$@"; cat; echo "$NOTE" >&2; exit {code}""")
    arguments = ["--version", "", "two words", "$HOME *", "é\n'\""]
    result = machine.run(*launcher, *arguments, stdin="input", variables={"NOTE": "note"})
    printed = "".join(f"[{argument}]" for argument in arguments) + "input"
    assert (result.returncode, result.stdout, result.stderr) == (code, printed, "note\n")


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_signal_reaches_the_binary_which_may_clean_up(machine, launcher, name):
    binary(machine, f"trap 'echo stopped; exit 7' {name}; echo ready; while :; do sleep 0.05; done")
    process = machine.start(*launcher)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.Signals[f"SIG{name}"])
    assert process.communicate(timeout=120) == ("stopped\n", "")
    assert process.returncode == 7


@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_it_ends_by_the_signal_that_ended_the_binary(machine, launcher, name):
    binary(machine, f"kill -{name} $$")
    assert machine.run(*launcher).returncode == -signal.Signals[f"SIG{name}"]


def test_a_missing_package_is_named(machine):
    machine.npm_install(NPM_MAIN)
    result = machine.run("gstack", "--version")
    cause = "error: the package g-stack-cli-linux-x64, which holds the gstack binary, is not installed\n"
    assert (result.returncode, result.stdout, result.stderr) == (2, "", cause + HINT)


def test_a_binary_of_another_version_is_refused(machine, launcher):
    binary(machine, "echo ran", version="0.0.1")
    result = machine.run(*launcher)
    cause = f"error: g-stack-cli is version {VERSION}, but g-stack-cli-linux-x64 is version 0.0.1\n"
    assert (result.returncode, result.stdout, result.stderr) == (2, "", cause + HINT)


def test_a_binary_that_may_not_be_run_is_named(machine, launcher):
    path = binary(machine, "echo ran")
    path.chmod(0o644)
    result = machine.run(*launcher)
    assert (result.returncode, result.stderr) == (2, f"error: {path} is missing, or may not be run\n{HINT}")


def test_a_platform_without_a_package_is_named(machine, launcher):
    machine.write("old.cjs", 'Object.defineProperty(process, "arch", { value: "riscv64" });')
    result = machine.run(*launcher)
    assert result.returncode == 2
    assert result.stderr.splitlines()[0] == "error: g-stack-cli has no binary for linux-riscv64"
