"""Runs the steps of action.yml as a runner does. Fakes stand in for `gh` and `cargo`."""

import hashlib
import re
import sys

import pytest
import yaml

from build import ROOT
from machine import ARCHIVE, NPM_MAIN, WHEEL

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SKILL = "---\nname: pdf\ndescription: Reads PDF files. Use when one is given.\n---\n"


@pytest.fixture
def machine(machine):
    machine.link("bash", "git")
    (machine.bin / "python3").symlink_to(sys.executable)
    machine.ok("git", "init")
    machine.write("skills/pdf/SKILL.md", SKILL)
    return machine


def run_action(machine, inputs, ref="main"):
    """Returns the exit code, and the lines of output that the runner would take as commands."""
    assert set(inputs) <= set(ACTION["inputs"])
    context = {"github.token": "the-token", "github.action_repository": "team/g-stack", "github.action_ref": ref}

    def expand(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)

    for name, declared in ACTION["inputs"].items():
        context[f"inputs.{name}"] = str(inputs.get(name, expand(declared["default"])))
    commands = []
    for step in ACTION["runs"]["steps"]:
        assert step["shell"] == "bash"
        assert "${{" not in step["run"]
        files = {name: machine.root / name for name in ["GITHUB_OUTPUT", "GITHUB_PATH"]}
        for file in files.values():
            file.write_text("")
        variables = files | {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": machine.root}
        variables |= {name: expand(value) for name, value in step["env"].items()}
        result = machine.run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], variables=variables)
        assert result.stderr == ""
        obeyed = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", result.stdout)
        commands += [line for line in obeyed.splitlines() if line.lstrip().startswith("::")]
        if result.returncode != 0:
            return result.returncode, commands
        for line in files["GITHUB_OUTPUT"].read_text().splitlines():
            name, value = line.split("=", 1)
            context[f"steps.{step['id']}.outputs.{name}"] = value
        for folder in files["GITHUB_PATH"].read_text().splitlines():
            machine.variables["PATH"] = f"{folder}:{machine.variables['PATH']}"
    return 0, commands


def fake_release(machine, checksum):
    copy = f"cp '{ARCHIVE}' \"$6\"; echo '{checksum}  {ARCHIVE.name}' > \"$6/SHA256SUMS\""
    machine.fake("gh", f'echo "$GH_TOKEN $*" > ../gh.log; {copy}')


@pytest.mark.parametrize("package", [WHEEL, ARCHIVE])
def test_a_clean_pack_passes_and_later_steps_have_gstack(machine, package):
    assert run_action(machine, {"package": package, "strict": "True"}) == (0, [])
    machine.ok("gstack", "--version")


def test_findings_are_annotations_and_warnings_fail_only_if_strict(machine):
    machine.write("skills/pdf/SKILL.md", SKILL + "See [this](gone.md).\n")
    code, [finding] = run_action(machine, {"package": WHEEL})
    assert code == 0
    assert re.match("::warning file=skills/pdf/SKILL.md,line=5,col=.*,title=broken-link::", finding)
    assert run_action(machine, {"package": WHEEL, "strict": "true"}) == (1, [finding])


def test_drift_is_annotated_by_its_path_in_the_repository(machine):
    machine.write("app/g-stack.toml", "")
    machine.write("app/skills/pdf/SKILL.md", SKILL)
    machine.write("app/skills/pdf/a,b.md", "More")
    inputs = {"package": WHEEL, "commands": "check, status", "working-directory": "app"}
    code, [finding] = run_action(machine, inputs)
    assert code == 2
    assert "nothing is installed" in finding

    run_action(machine, {"package": WHEEL})
    machine.ok("bash", "-c", "cd app && gstack install --project --harness claude-code --pack ./skills")
    assert run_action(machine, inputs) == (0, [])

    machine.write("app/.claude/skills/pdf/SKILL.md", SKILL + "Mine")
    (machine.project / "app/.claude/skills/pdf/a,b.md").unlink()
    code, [summary, *findings] = run_action(machine, inputs)
    assert code == 1
    assert "gstack install" in summary
    assert findings == [
        "::error file=app/.claude/skills/pdf/SKILL.md::.claude/skills/pdf/SKILL.md has been edited: your edit is kept",
        "::error file=app/.claude/skills/pdf/a%2Cb.md::.claude/skills/pdf/a,b.md is missing",
    ]


@pytest.mark.parametrize("folder", ["it's $(my) `pack`; ok", "--fix"])
def test_an_input_stays_text(machine, folder):
    machine.write(f"{folder}/pdf/SKILL.md", SKILL + "See [this](gone.md).\n")
    _, [finding] = run_action(machine, {"package": WHEEL, "pack": folder})
    assert finding.startswith(f"::warning file={folder}/pdf/SKILL.md,")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"commands": "fix\n::notice::x"}, "`commands` takes check, status or both, not `fix%0A::notice::x`"),
        ({"strict": "yes"}, "`strict` takes true or false, not `yes`"),
        ({"working-directory": "gone"}, "`working-directory` names gone, which is no folder"),
        ({"package": "gone.whl"}, "there is no file gone.whl"),
        ({"package": "skills/pdf/SKILL.md"}, "skills/pdf/SKILL.md is not a whole wheel or archive"),
        ({"package": NPM_MAIN}, f"{NPM_MAIN} does not hold gstack; give the wheel or the archive for this runner"),
        ({"release": "v1.0.0"}, "give `package` or `release`, not both"),
        ({"package": ""}, "without `package` or `release`, gstack is compiled, which needs Rust"),
    ],
)
def test_a_bad_input_is_named(machine, inputs, message):
    assert run_action(machine, {"package": WHEEL} | inputs) == (2, [f"::error::{message}"])


@pytest.mark.parametrize(("inputs", "ref"), [({}, "v1.2.3"), ({"release": "v1.2.3"}, "main")])
def test_a_release_is_downloaded(machine, inputs, ref):
    fake_release(machine, hashlib.sha256(ARCHIVE.read_bytes()).hexdigest())
    assert run_action(machine, inputs, ref) == (0, [])
    call = f"release download --repo team/g-stack --dir .* --pattern {ARCHIVE.name} --pattern SHA256SUMS -- v1.2.3"
    assert re.fullmatch(f"the-token {call}\n", (machine.root / "gh.log").read_text())


def test_a_damaged_or_missing_release_is_refused(machine):
    fake_release(machine, "0" * 64)
    message = f"::error::{ARCHIVE.name} does not match SHA256SUMS of the release v1.2.3"
    assert run_action(machine, {}, "v1.2.3") == (2, [message])
    machine.fake("gh", "exit 1")
    message = f"::error::cannot download {ARCHIVE.name} and SHA256SUMS from the release v1.2.3 of team/g-stack"
    assert run_action(machine, {}, "v1.2.3") == (2, [message])


def test_a_branch_is_compiled_from_the_actions_own_source(machine):
    unpack = f"tar -xzf '{ARCHIVE}' -C \"$6/bin\" --strip-components=1"
    machine.fake("cargo", f"echo \"$PWD $*\" > '{machine.root}/cargo.log'; {unpack}")
    assert run_action(machine, {}) == (0, [])
    assert (machine.root / "cargo.log").read_text().startswith(f"{ROOT} install --locked --path . --root ")
