"""The container: an uncompressed zip whose comment is the SHA-256 of all that precedes it."""

import hashlib
import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from skly import __version__
from skly._atomic import atomic_write
from skly.data.history import History
from skly.data.steps.checks import check_stored, check_timeline
from skly.fitted.model import FittedModel
from skly.fitted.parameters import check_settings
from skly.persistence.codec import Decoder, Encoder
from skly.persistence.regressors import check_archive

FORMAT_VERSION = 1
_FORMAT = "skly model"
_HEADER, _MODEL = "header.json", "model.json"
_DIGEST_SIZE = 64
_BLOCK = 1 << 20

Loaded = TypeVar("Loaded")


def write_model(
    path: str | os.PathLike[str], params: dict[str, Any], history: History, trained: FittedModel
) -> None:
    if isinstance(params["random_state"], np.random.RandomState | np.random.Generator):
        params = {**params, "random_state": None}
    encoder = Encoder()
    model = json.dumps(encoder.encode({"params": params, "history": history, "model": trained}))
    header = json.dumps({"format": _FORMAT, "version": FORMAT_VERSION, "skly": __version__})
    with atomic_write(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = bytes(_DIGEST_SIZE)
            for name, content in {_HEADER: header, _MODEL: model, **encoder.members}.items():
                archive.writestr(zipfile.ZipInfo(name), content)  # undated, so saves are repeatable
        file.write(_digest(file))


def read_model(
    path: str | os.PathLike[str], build: Callable[[dict[str, Any], History, FittedModel], Loaded]
) -> Loaded:
    """Read a file, and hand its parameters and state to `build`."""
    with Path(path).open("rb") as file:
        _check_file(path, file)
        try:
            with zipfile.ZipFile(file) as archive:
                content = Decoder(archive.read).decode(json.loads(archive.read(_MODEL)))
            check_settings(content["params"])
            check_stored(content["history"].rows)
            check_timeline(content["history"].timeline)
            return build(content["params"], content["history"], content["model"])
        except ImportError as error:
            raise ImportError(f"Cannot load {path}. {error}") from error
        except Exception as error:  # whatever a forged file provokes, the user hears which file
            raise ValueError(
                f"{path} does not hold a model that this skly can use ({error}). "
                "Fit and save it again."
            ) from error


def _check_file(path: str | os.PathLike[str], file: IO[bytes]) -> None:
    """Refuse a foreign, newer or damaged file before any of the model is read."""
    try:
        with zipfile.ZipFile(file) as archive:
            check_archive(archive, file.seek(0, os.SEEK_END))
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


def _digest(file: IO[bytes]) -> bytes:
    """Hash all but the digest's own place at the end, and leave the file at that place."""
    size, digest = file.seek(0, os.SEEK_END) - _DIGEST_SIZE, hashlib.sha256()
    file.seek(0)
    for start in range(0, size, _BLOCK):
        digest.update(file.read(min(_BLOCK, size - start)))
    return digest.hexdigest().encode()
