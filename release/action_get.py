"""The first step of action.yml: gets gstack from a file, from a release or from its source, and puts it on PATH."""

import hashlib
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

from annotations import fail
from platforms import this_platform


def unpack(package: Path, destination: Path) -> None:
    """Copies the program out of a wheel or an archive. Nothing else of the package is written."""

    def only_program(names: list[str]) -> str:
        found = [name for name in names if name.endswith(f"/{destination.name}")]
        if len(found) != 1:
            fail(f"{package} does not hold {destination.name}; give the wheel or the archive for this runner")
        return found[0]

    if not package.is_file():
        fail(f"there is no file {package}")
    try:
        if package.suffix in (".whl", ".zip"):
            with zipfile.ZipFile(package) as zipped:
                destination.write_bytes(zipped.read(only_program(zipped.namelist())))
        else:
            with tarfile.open(package) as archive:
                files = [member.name for member in archive if member.isfile()]
                content = archive.extractfile(only_program(files))
                assert content is not None
                destination.write_bytes(content.read())
    except (zipfile.BadZipFile, tarfile.TarError, EOFError):
        fail(f"{package} is not a whole wheel or archive")
    destination.chmod(0o755)


def download(repository: str, tag: str, folder: Path) -> Path:
    if not repository:
        fail("`release` needs an action that `uses` names by its repository; give `package` instead")
    if shutil.which("gh") is None:
        fail("downloading a release needs the program `gh`; install it, or give `package`")
    name = this_platform().archive
    flags = ["--repo", repository, "--dir", str(folder), "--pattern", name, "--pattern", "SHA256SUMS"]
    subprocess.run(["gh", "release", "download", *flags, "--", tag], check=False)
    archive, sums = folder / name, folder / "SHA256SUMS"
    if not (archive.is_file() and sums.is_file()):
        fail(f"cannot download {name} and SHA256SUMS from the release {tag} of {repository}")
    if f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {name}" not in sums.read_text().splitlines():
        fail(f"{name} does not match SHA256SUMS of the release {tag}")
    return archive


def compile_into(root: Path) -> None:
    if shutil.which("cargo") is None:
        fail("without `package` or `release`, gstack is compiled, which needs Rust")
    # It runs in the action's folder, where no Cargo settings of the project under test apply.
    command = ["cargo", "install", "--locked", "--path", ".", "--root", str(root)]
    if subprocess.run(command, cwd=os.environ["GITHUB_ACTION_PATH"], check=False).returncode != 0:
        fail("cannot compile gstack; give `package` or `release`, which need no compiler")


def append_line(variable: str, line: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(line + "\n")


def main() -> None:
    package, release, ref = os.environ["INPUT_PACKAGE"], os.environ["INPUT_RELEASE"], os.environ["ACTION_REF"]
    if package and release:
        fail("give `package` or `release`, not both")
    if not release and re.match(r"v\d+\.\d+\.\d+", ref):
        release = ref

    root = Path(tempfile.mkdtemp(prefix="gstack-", dir=os.environ["RUNNER_TEMP"]))
    program = root / "bin" / this_platform().program
    program.parent.mkdir()
    if package:
        unpack(Path(package), program)
    elif release:
        unpack(download(os.environ["ACTION_REPOSITORY"], release, root), program)
    else:
        compile_into(root)
    append_line("GITHUB_PATH", str(program.parent))
    append_line("GITHUB_OUTPUT", f"program={program}")


if __name__ == "__main__":
    main()
