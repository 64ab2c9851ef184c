"""Prints what a GitHub Actions runner shows on a run and its pull request."""

import secrets
from typing import NoReturn


def escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def error(message: str, file: str | None = None) -> None:
    place = ""
    if file is not None:
        place = " file=" + escape(file).replace(":", "%3A").replace(",", "%2C")
    print(f"::error{place}::{escape(message)}", flush=True)


def fail(message: str) -> NoReturn:
    error(message)
    raise SystemExit(2)


def log(text: str) -> None:
    """Prints text that may quote a pack. The runner would obey a line of it that looks like a command."""
    if text:
        token = secrets.token_hex(16)
        print(f"::stop-commands::{token}\n{text.rstrip()}\n::{token}::", flush=True)
