"""Checks on the files to write, made before any work is done."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

_SUFFIXES = {
    "output": (".csv", ".tsv", ".txt", ".xlsx", ".parquet"),
    "plot": (".png", ".svg", ".pdf", ".jpg"),
    "report": (".html", ".htm"),
}


def check_outputs(options: dict[str, Any]) -> None:
    """Refuse to write over an input or another output, or where nothing can be written."""
    taken: dict[object, str] = {}
    with suppress(OSError):  # a stream in memory is no file
        taken[_identity(options["file"].fileno())] = "the input"
    # A loaded model may be saved over itself, but nothing else may take its place.
    for name in ("save", "load", "output", "plot", "report"):
        path: Path | None = options.get(name)
        if path is None:
            continue
        identity = _identity(path) if path.exists() else path.resolve()
        if name != "load":
            _check_name(name, path, taken.get(identity))
        taken.setdefault(identity, f"the file of --{name}")


def _identity(file: int | Path) -> tuple[int, int]:
    """What two names of one file share, through any link."""
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _check_name(option: str, path: Path, taken_by: str | None) -> None:
    suffixes = _SUFFIXES.get(option)
    if taken_by:
        problem = f"is {taken_by}, which would be lost. Choose another name."
    elif not path.parent.is_dir():
        problem = "is in a folder that does not exist."
    elif suffixes and path.suffix.lower() not in suffixes:
        problem = f"must end in one of {', '.join(suffixes)}."
    else:
        return
    raise click.BadParameter(f"{path} {problem}", param_hint=f"--{option}")
