"""Writing a file whole or not at all."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces `path` if all goes well.

    It is never open to more users than the file that it replaces. What a killed program left
    behind is removed by the next write to the same folder.

    Parameters
    ----------
    path : str or path
    """
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:  # a pipe or a device must be written to, never replaced
            yield device
        return
    target = Path(path).resolve()  # through a link, so that the link stays one
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    older = target.stat() if target.exists() else None
    temporary, file = _claim(target.parent, 0o600 if older else 0o666)
    own = os.fstat(file.fileno())
    with file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if not _is_at(temporary, own):
                raise OSError(f"Cannot write {path}: another program removed {temporary}.")
            if older:
                _copy_access(older, temporary)
            if sys.platform == "win32":
                file.close()  # there, an open file cannot be renamed
            temporary.replace(target)
        except BaseException:
            if sys.platform == "win32":
                file.close()
            if _is_at(temporary, own):
                temporary.unlink()
            raise


def _claim(folder: Path, mode: int) -> tuple[Path, IO[bytes]]:
    """Take the first hidden name that no running writer holds, so that leftovers cannot pile up."""
    for number in count():
        path = folder / f".skly-{number}.tmp"
        with suppress(OSError):
            _remove_if_abandoned(path)
        with suppress(FileExistsError):
            file = open(path, "x+b", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # where nothing can be locked, nothing is removed either
                    fcntl.flock(file, fcntl.LOCK_EX)
            if _is_at(path, os.fstat(file.fileno())):
                break
            file.close()
    return path, file


def _remove_if_abandoned(path: Path) -> None:
    """A writer holds a lock, or on Windows the open file, and loses it when it dies."""
    if sys.platform == "win32":
        if time.time() - path.stat().st_mtime > 60:  # it is closed for a moment before its renaming
            path.unlink()
    elif stat.S_ISREG(path.lstat().st_mode):
        import fcntl

        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _is_at(path, os.fstat(file.fileno())):
                path.unlink()


def _is_at(path: Path, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.lstat(), status)
    except FileNotFoundError:
        return False


def _copy_access(older: os.stat_result, path: Path) -> None:
    mode = stat.S_IMODE(older.st_mode)
    if sys.platform != "win32" and path.stat().st_gid != older.st_gid:
        try:
            os.chown(path, -1, older.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # those rights were meant for another group
    path.chmod(mode)
