"""The container: an uncompressed zip whose comment is the SHA-256 of all that precedes it."""

import hashlib
import json
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from skly import __version__
from skly._atomic import atomic_write

FORMAT_VERSION = 2
_FORMAT, _HEADER = "skly model", "header.json"
_DIGEST_SIZE = 64
_BLOCK = 1 << 20

FilePath = str | os.PathLike[str]


class Archive(NamedTuple):
    version: int
    read: Callable[[str], bytes]
    """Gives each member once, or a small file could fill the memory with copies."""


def write_archive(path: FilePath, members: dict[str, Any]) -> None:
    header = json.dumps({"format": _FORMAT, "version": FORMAT_VERSION, "skly": __version__})
    with atomic_write(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = bytes(_DIGEST_SIZE)
            for name, content in {_HEADER: header, **members}.items():
                archive.writestr(zipfile.ZipInfo(name), content)  # undated, so saves are repeatable
        file.write(_digest(file))


@contextmanager
def open_archive(path: FilePath) -> Iterator[Archive]:
    """Refuse a foreign, newer or damaged file before any of the model is read."""
    with Path(path).open("rb") as file:
        version, used = _checked_version(path, file), set()

        def read(name: str) -> bytes:
            if name in used:
                raise ValueError(f"it uses {name} twice")
            used.add(name)
            return archive.read(name)

        with zipfile.ZipFile(file) as archive:
            yield Archive(version, read)


def check_sizes(archive: zipfile.ZipFile, size: int) -> None:
    """Without compression or overlap, a zip's contents are no larger than the file."""
    members = archive.infolist()
    is_stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
    if not is_stored or sum(max(m.file_size, m.compress_size) for m in members) > size:
        raise ValueError("it is compressed, or claims more bytes than it has")


def _checked_version(path: FilePath, file: IO[bytes]) -> int:
    try:
        with zipfile.ZipFile(file) as archive:
            check_sizes(archive, file.seek(0, os.SEEK_END))
            header = json.loads(archive.read(_HEADER))
        is_ours, version = header["format"] == _FORMAT, int(header["version"])
    except Exception:  # zipfile and json raise many kinds of error on arbitrary bytes
        is_ours, version = False, 0
    if not is_ours:
        raise ValueError(
            f"{path} is not a skly model, or it is truncated or damaged. "
            "Give a whole file that Forecaster.save wrote."
        )
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than the {FORMAT_VERSION} that "
            f"skly {__version__} reads. Upgrade skly."
        )
    if _digest(file) != file.read():
        raise ValueError(
            f"{path} was altered or damaged: its checksum does not match. "
            "Restore it from a copy, or fit and save it again."
        )
    return version


def _digest(file: IO[bytes]) -> bytes:
    """Hash all but the digest's own place at the end, and leave the file at that place."""
    size, digest = file.seek(0, os.SEEK_END) - _DIGEST_SIZE, hashlib.sha256()
    file.seek(0)
    for start in range(0, size, _BLOCK):
        digest.update(file.read(min(_BLOCK, size - start)))
    return digest.hexdigest().encode()
