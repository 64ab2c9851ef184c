"""The second step of action.yml: runs `gstack check` and `gstack status`, and reports findings as annotations."""

import json
import os
import subprocess
import sys

from annotations import error, fail, log

# What each of a status report's actions says of a file. Any other action is no drift.
DRIFT = {
    "create": "is missing",
    "update": "is out of date",
    "remove": "is no longer wanted",
    "edited": "has been edited",
    "conflict": "conflicts with its pack",
}


def gstack(*arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run([os.environ["GSTACK"], *arguments], capture_output=True, encoding="utf-8", check=False)
    except OSError as cause:
        fail(f"cannot start gstack: {cause.strerror}; give the wheel or the archive for this runner")


def check(pack: str, is_strict: bool) -> int:
    arguments = ["check", "--format", "github"]
    if is_strict:
        arguments.append("--strict")
    if pack:
        arguments += ["--", pack]
    result = gstack(*arguments)
    print(result.stdout, end="", flush=True)
    if result.returncode in (0, 1):
        log(result.stderr)
    else:
        error(result.stderr.strip())
    return result.returncode


def status() -> int:
    result = gstack("status", "--project", "--json")
    if result.returncode == 0:
        log(result.stderr)
        return 0
    # This comes first because GitHub shows only a step's first ten errors, and it says what to do about the others.
    error(result.stderr.strip())
    report = json.loads(result.stdout or "{}")
    prefix = path_from_repository_root()
    for file in report.get("files", []):
        if file["action"] in DRIFT:
            reason = f": {file['reason']}" if file.get("reason") else ""
            error(f"{file['path']} {DRIFT[file['action']]}{reason}", prefix + file["path"])
    for patch in report.get("patchConflicts", []):
        error(f"{patch['path']} no longer fits {patch['pack']}: {patch['reason']}", prefix + patch["path"])
    return result.returncode


def path_from_repository_root() -> str:
    """That of the current folder, with a final slash. It is empty in the root, and outside a repository."""
    result = subprocess.run(["git", "rev-parse", "--show-prefix"], capture_output=True, encoding="utf-8", check=False)
    return result.stdout.removesuffix("\n")


def main() -> int:
    commands = os.environ["INPUT_COMMANDS"].replace(",", " ").lower().split()
    if not commands or not set(commands) <= {"check", "status"}:
        fail(f"`commands` takes check, status or both, not `{os.environ['INPUT_COMMANDS']}`")
    strict = os.environ["INPUT_STRICT"].strip().lower()
    if strict not in ("true", "false"):
        fail(f"`strict` takes true or false, not `{os.environ['INPUT_STRICT']}`")
    folder = os.environ["INPUT_WORKING_DIRECTORY"] or "."
    if not os.path.isdir(folder):
        fail(f"`working-directory` names {folder}, which is no folder")
    os.chdir(folder)

    codes = []
    if "check" in commands:
        codes.append(check(os.environ["INPUT_PACK"], is_strict=strict == "true"))
    if "status" in commands:
        codes.append(status())
    # A program that a signal ended has a negative code.
    return max(abs(code) for code in codes)


if __name__ == "__main__":
    sys.exit(main())
