"""Objects to JSON and raw arrays, and back.

Numbers, text, None and lists are themselves. Anything else is ``{tag: content}``.
"""

import datetime as dt
import math
import re
from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skly.persistence.classes import allowed_classes, fields_of, name_of
from skly.persistence.regressors import dump_regressor, load_regressor

_DTYPES = re.compile(r"[<>|](b1|[iu][1248]|f[248]|M8\[(s|ms|us|ns)\])")
_ID_DTYPES = re.compile(r"object|string|boolean|(U?Int|Float)\d+")  # which pandas does not infer


class Encoder:
    def __init__(self) -> None:
        self.members: dict[str, Any] = {}
        """The bytes of arrays and regressors, by their name in the archive."""

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return {"scalar": self._array(np.asarray(value))}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if allowed_classes().get(name_of(type(value))) is type(value):
            names = fields_of(type(value))
            fields = vars(value) if names is None else {n: getattr(value, n) for n in names}
            return {
                "object": [name_of(type(value)), {n: self.encode(v) for n, v in fields.items()}]
            }
        return self._encode_other(value)

    def _encode_other(self, value: Any) -> Any:
        match value:
            case list() | range() | set():
                return [self.encode(item) for item in value]
            case tuple():
                return {"tuple": [self.encode(item) for item in value]}
            case dict():
                return {"dict": [[self.encode(k), self.encode(v)] for k, v in value.items()]}
            case np.ndarray() if _DTYPES.fullmatch(value.dtype.str):
                return {"array": self._array(value)}
            case np.ndarray() if value.ndim == 1:
                return {"objects": self.encode(value.tolist())}
            case np.random.RandomState():
                return {"random": self.encode(value.get_state())}
            case bytes():
                return {"bytes": value.hex()}
            case pd.MultiIndex():
                return {"levels": self.encode([value.levels, value.codes, value.names])}
            case pd.Index() if _ID_DTYPES.fullmatch(value.dtype.name):
                return {"typed": [self.encode(value.to_numpy()), value.dtype.name]}
            case pd.Index():
                return {"index": self.encode(value.to_numpy())}
            case dt.date() if type(value) is dt.date:
                return {"date": value.isoformat()}
            case dt.tzinfo():
                return _encode_zone(value)
            case _ if hasattr(value, "get_params"):
                return {"regressor": self._member("skops", dump_regressor(value))}
        raise ValueError(
            f"Cannot save {value!r}, a {type(value).__name__}. Ids and column names must be text "
            "or numbers: convert them with astype(str)."
        )

    def _array(self, array: Any) -> list[Any]:
        is_fortran = array.ndim > 1 and array.flags.f_contiguous  # order decides how sums round
        content = array.ravel("F" if is_fortran else "C").view(np.uint8).data
        return [self._member("bin", content), array.dtype.str, array.shape, is_fortran]

    def _member(self, suffix: str, content: Any) -> str:
        name = f"data/{len(self.members)}.{suffix}"
        self.members[name] = content
        return name


class Decoder:
    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._used: set[str] = set()

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        match tag:
            case "array":
                return self._array(*content)
            case "scalar":
                return self._array(*content)[()]
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.decode(content))
            case "dict":
                return dict(self.decode(content))
            case "objects":
                return np.fromiter(self.decode(content), dtype=object)
            case "random":
                random = np.random.RandomState(0)
                random.set_state(self.decode(content))
                return random
            case "bytes":
                return bytes.fromhex(content)
            case "levels":
                levels, codes, names = self.decode(content)
                return pd.MultiIndex(levels, codes, names=names)
            case "index":
                return pd.Index(self.decode(content))
            case "typed" if _ID_DTYPES.fullmatch(content[1]):
                return pd.Index(self.decode(content[0]), dtype=content[1])
            case "date":
                return dt.date.fromisoformat(content)
            case "zone":
                return pd.DatetimeTZDtype(tz=ZoneInfo(content).key).tz  # as this pandas has it
            case "offset":
                return dt.timezone(dt.timedelta(seconds=content))
            case "regressor":
                return load_regressor(self._member(content))
            case "object":
                return self._object(*content)
        raise ValueError(f"it has an entry of the unknown kind {tag!r}")

    def _array(self, name: str, dtype: str, shape: list[int], is_fortran: bool) -> Any:
        if not _DTYPES.fullmatch(dtype):
            raise ValueError(f"it has an array of the type {dtype!r}")
        flat = np.frombuffer(self._member(name), dtype).astype(np.dtype(dtype).newbyteorder("="))
        return flat.reshape(shape, order="F" if is_fortran else "C")

    def _member(self, name: str) -> bytes:
        if name in self._used:  # or a small file could fill the memory with copies
            raise ValueError(f"it uses {name} twice")
        self._used.add(name)
        return self._read(name)

    def _object(self, name: str, content: dict[str, Any]) -> Any:
        if name not in allowed_classes():
            raise ValueError(f"it names the unknown class {name!r}")
        cls, fields = allowed_classes()[name], {n: self.decode(v) for n, v in content.items()}
        if not issubclass(cls, BaseEstimator):
            return cls(**fields)
        regressor = cls.__new__(cls)
        if any(callable(getattr(cls, field, None)) for field in fields):
            raise ValueError(f"it replaces a method of {name}")
        vars(regressor).update(fields)
        return regressor


def _encode_zone(zone: dt.tzinfo) -> Any:
    if (offset := zone.utcoffset(None)) is not None:
        return {"offset": offset.total_seconds()}
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo or pytz
        return {"zone": name}
    raise ValueError(
        f"Cannot save the time zone {zone!r}, which has no name. Convert the times to a named "
        "one, as in tz_convert('Europe/Paris')."
    )
