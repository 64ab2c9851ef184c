"""The platforms that a release has a binary for, and what each tool calls them."""

import platform
from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    name: str
    rust_target: str
    npm_os: str
    npm_cpu: str
    wheel_tags: tuple[str, ...]

    @property
    def is_windows(self) -> bool:
        return self.npm_os == "win32"

    @property
    def program(self) -> str:
        return "gstack.exe" if self.is_windows else "gstack"

    @property
    def archive_folder(self) -> str:
        return f"gstack-{self.name}"

    @property
    def archive(self) -> str:
        return self.archive_folder + (".zip" if self.is_windows else ".tar.gz")


def linux_tags(cpu: str) -> tuple[str, ...]:
    """A static binary needs no C library, so its wheel fits systems with glibc and with musl alike."""
    return (f"manylinux_2_17_{cpu}", f"manylinux2014_{cpu}", f"musllinux_1_1_{cpu}")


# The wheels' tags below name this version too.
OLDEST_MACOS = "11.0"

PLATFORMS = (
    Platform("linux-x86_64", "x86_64-unknown-linux-musl", "linux", "x64", linux_tags("x86_64")),
    Platform("linux-aarch64", "aarch64-unknown-linux-musl", "linux", "arm64", linux_tags("aarch64")),
    Platform("macos-x86_64", "x86_64-apple-darwin", "darwin", "x64", ("macosx_11_0_x86_64",)),
    Platform("macos-aarch64", "aarch64-apple-darwin", "darwin", "arm64", ("macosx_11_0_arm64",)),
    Platform("windows-x86_64", "x86_64-pc-windows-msvc", "win32", "x64", ("win_amd64",)),
)


def this_platform() -> Platform:
    system = platform.system().lower().replace("darwin", "macos")
    cpu = platform.machine().lower().replace("amd64", "x86_64").replace("arm64", "aarch64")
    for known in PLATFORMS:
        if known.name == f"{system}-{cpu}":
            return known
    names = ", ".join(known.name for known in PLATFORMS)
    raise SystemExit(f"error: gstack has no package for {system}-{cpu}, only for {names}")
