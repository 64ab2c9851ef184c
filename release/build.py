#!/usr/bin/env python3
"""Compiles gstack for this platform, and packs that one binary as an archive, a wheel and npm packages.

Needs Rust, npm, and Python 3.11 or newer with release/requirements.txt. On Linux it needs musl-gcc too.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.version import Version

from platforms import OLDEST_MACOS, PLATFORMS, Platform, this_platform

ROOT = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
# On npm and PyPI `gstack` is somebody else's, and both refuse a name that differs from it only in punctuation.
NAME = "g-stack-cli"


def run(program: str | Path, *arguments: str | Path, environment: dict[str, str] | None = None) -> bytes:
    """Runs a program in the repository's root, and returns what it prints. A failure ends the build."""
    # On Windows, npm is `npm.cmd`, which only a search of PATH finds.
    found = shutil.which(program)
    if found is None:
        raise SystemExit(f"error: {program} is not on PATH")
    result = subprocess.run([found, *arguments], cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        raise SystemExit(f"error: {program} {arguments[0]} exited with {result.returncode}")
    return result.stdout


def compile_for(platform: Platform, profile: str) -> Path:
    run("rustup", "target", "add", platform.rust_target)
    flags = ["--locked", "--profile", profile, "--target", platform.rust_target]
    environment = dict(os.environ)
    if platform.npm_os == "darwin":
        environment["MACOSX_DEPLOYMENT_TARGET"] = OLDEST_MACOS
    if platform.is_windows:
        # Otherwise the program needs the Visual C++ runtime, which Windows does not come with.
        flags += ["--config", f"target.{platform.rust_target}.rustflags=['-Ctarget-feature=+crt-static']"]
    output = run("cargo", "build", *flags, "--message-format=json-render-diagnostics", environment=environment)
    messages = [json.loads(line) for line in output.splitlines()]
    [binary] = [message["executable"] for message in messages if message.get("executable")]
    return Path(binary)


def place(program: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(program, destination)
    destination.chmod(0o755)


def pack_archive(binary: Path, platform: Platform, out: Path) -> None:
    """The binary with the manual, and with the man pages and completions that it writes."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, platform.archive_folder)
        place(binary, folder / platform.program)
        for page in ["README.md", "CHANGELOG.md", "ARCHITECTURE.md"]:
            shutil.copy(ROOT / page, folder)
        shutil.copytree(ROOT / "docs", folder / "docs")
        run(binary, "man", "--out", folder / "man1")
        for shell in ["bash", "zsh", "fish", "powershell"]:
            (folder / f"gstack.{shell}").write_bytes(run(binary, "completions", shell))
        shutil.make_archive(str(out / folder.name), "zip" if platform.is_windows else "gztar", scratch, folder.name)


def pack_wheel(binary: Path, platform: Platform, out: Path) -> None:
    """An installer copies a wheel's scripts to its folder of commands, so no Python runs when gstack does."""
    version = Version(CRATE["version"])
    stem = f"{NAME.replace('-', '_')}-{version}"
    metadata = [
        "Metadata-Version: 2.1",
        f"Name: {NAME}",
        f"Version: {version}",
        f"Summary: {CRATE['description']}",
        f"Keywords: {','.join(CRATE['keywords'])}",
        "Description-Content-Type: text/markdown",
        "",
        (ROOT / "README.md").read_text(encoding="utf-8"),
    ]
    wheel = ["Wheel-Version: 1.0", f"Generator: {NAME}", "Root-Is-Purelib: false"]
    wheel += [f"Tag: py3-none-{tag}" for tag in platform.wheel_tags]
    with tempfile.TemporaryDirectory() as folder:
        place(binary, Path(folder, f"{stem}.data", "scripts", platform.program))
        info = Path(folder, f"{stem}.dist-info")
        info.mkdir()
        (info / "METADATA").write_bytes("\n".join(metadata).encode())
        (info / "WHEEL").write_bytes("\n".join([*wheel, ""]).encode())
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", out, folder)


def npm_name(platform: Platform) -> str:
    return f"{NAME}-{platform.npm_os}-{platform.npm_cpu}"


def npm_pack(folder: str, manifest: dict[str, object], out: Path) -> None:
    Path(folder, "package.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    run("npm", "pack", "--loglevel=error", "--pack-destination", out, folder)


def pack_npm_binary(binary: Path, platform: Platform, out: Path) -> None:
    manifest: dict[str, object] = {
        "name": npm_name(platform),
        "version": CRATE["version"],
        "description": f"The gstack binary that {NAME} starts on {platform.name}",
        "os": [platform.npm_os],
        "cpu": [platform.npm_cpu],
        # Yarn otherwise keeps a package zipped, and a program cannot be started from there.
        "preferUnplugged": True,
    }
    with tempfile.TemporaryDirectory() as folder:
        place(binary, Path(folder, "bin", platform.program))
        npm_pack(folder, manifest, out)


def pack_npm_launcher(out: Path) -> None:
    """The main package, which is the same for every platform. npm installs the one dependency that fits."""
    manifest: dict[str, object] = {
        "name": NAME,
        "version": CRATE["version"],
        "description": CRATE["description"],
        "keywords": CRATE["keywords"],
        "bin": {"gstack": "gstack.cjs"},
        "engines": {"node": ">=20"},
        "optionalDependencies": {npm_name(platform): CRATE["version"] for platform in PLATFORMS},
    }
    with tempfile.TemporaryDirectory() as folder:
        place(ROOT / "release/npm/gstack.cjs", Path(folder, "gstack.cjs"))
        shutil.copy(ROOT / "README.md", folder)
        npm_pack(folder, manifest, out)


def pack(binary: Path, platform: Platform, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    pack_archive(binary, platform, out)
    pack_wheel(binary, platform, out)
    pack_npm_binary(binary, platform, out)
    pack_npm_launcher(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="dist", help="Cargo's profile [default: dist]")
    parser.add_argument("--out", type=Path, default=ROOT / "target/dist", help="[default: target/dist]")
    options = parser.parse_args()
    platform = this_platform()
    pack(compile_for(platform, options.profile), platform, options.out.resolve())
    print(f"the packages for {platform.name} are in {options.out}")


if __name__ == "__main__":
    main()
