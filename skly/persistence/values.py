"""Plain values to JSON and raw arrays, and back.

Numbers, text, None, lists and dicts with text keys are themselves. Anything else is
``{"$tag": content}``.
"""

import datetime as dt
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_DTYPES = re.compile(r"[<>|](b1|[iu][1248]|f[248]|[Mm]8\[(D|s|ms|us|ns)\])")
_NOT_INFERRED = re.compile(r"object|string|boolean|(U?Int|Float)\d+")  # by pandas, from a list
_THEMSELVES = frozenset({type(None), bool, int, str})
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Writer:
    """Subclasses add their own tags in `write_object`."""

    def __init__(self, members: dict[str, Any]) -> None:
        self._members = members

    def write(self, value: Any, place: str) -> Any:
        """`place` is the value's path in the document, which names its arrays."""
        kind = type(value)
        if kind in _THEMSELVES or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            if _THEMSELVES.issuperset(map(type, value)):
                return value
            return [self.write(item, f"{place}/{n}") for n, item in enumerate(value)]
        if kind is dict and all(type(key) is str and key[:1] != "$" for key in value):
            return {key: self.write(item, f"{place}/{key}") for key, item in value.items()}
        if kind is np.ndarray and _DTYPES.fullmatch(value.dtype.str):
            is_fortran = value.ndim > 1 and value.flags.f_contiguous  # order decides how sums round
            content = value.ravel("F" if is_fortran else "C").view(np.uint8).data
            name = self.add_member(place, "bin", content)
            return {"$array": [name, value.dtype.str, value.shape, is_fortran]}
        if parts := _taken_apart(value):
            return {f"${parts[0]}": self.write(parts[1], place)}
        return self.write_object(value, place)

    def write_object(self, value: Any, place: str) -> Any:
        raise ValueError(
            f"Cannot save {value!r}, a {type(value).__name__}. Ids and column names must be text, "
            "numbers or times: convert them with astype(str)."
        )

    def add_member(self, place: str, suffix: str, content: Any) -> str:
        stem = re.sub(r"[^\w/]", "_", place, flags=re.ASCII)
        name = f"{stem}.{suffix}"
        if name in self._members:
            name = f"{stem}.{len(self._members)}.{suffix}"
        self._members[name] = content
        return name


class Reader:
    """Subclasses add their own tags in `read_tagged`."""

    def __init__(self, read_member: Callable[[str], bytes]) -> None:
        self.read_member = read_member

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            return node if _THEMSELVES.issuperset(map(type, node)) else list(map(self.read, node))
        if not isinstance(node, dict):
            return node
        if len(node) == 1 and (key := next(iter(node))).startswith("$"):
            return self.read_tagged(key[1:], node[key])
        return {key: self.read(item) for key, item in node.items()}

    def read_tagged(self, tag: str, content: Any) -> Any:
        if tag == "array":
            name, dtype, shape, is_fortran = content
            flat = _from_bytes(self.read_member(name), dtype)
            return flat.reshape(shape, order="F" if is_fortran else "C")
        if tag not in _BUILDERS:
            raise ValueError(f"it has an entry of the unknown kind {tag!r}")
        return _BUILDERS[tag](self.read(content))


def _taken_apart(value: Any) -> tuple[str, Any] | None:
    """A tag, and the simpler values from which its builder makes this one again."""
    if type(value) in (tuple, set, range):  # not their subclasses, which would lose their type
        return type(value).__name__, list(value)
    match value:
        case dict() if type(value) is dict:
            return "dict", list(map(list, value.items()))
        case np.generic() if _DTYPES.fullmatch(value.dtype.str):
            return "scalar", [value.tobytes().hex(), value.dtype.str]
        case float():
            return "float", str(value)
        case str():
            return "text", str.__str__(value)
        case bytes():
            return "bytes", value.hex()
        case Decimal() | UUID():
            return type(value).__name__.lower(), str(value)
        case np.ndarray() if value.ndim == 1 and value.dtype.kind in "OU":
            return "objects", value.tolist()
        case np.random.RandomState():
            return "random", value.get_state()
        case np.random.Generator():
            return "generator", value.bit_generator.state
    return _pandas_taken_apart(value) or _time_taken_apart(value)


def _pandas_taken_apart(value: Any) -> tuple[str, Any] | None:
    if value is pd.NA or value is pd.NaT:
        return "missing", str(value)
    match value:
        case pd.DataFrame():
            columns = [pd.Index(column) for _, column in value.items()]
            return "table", [columns, value.index, value.columns]
        case pd.Series():
            return "series", [pd.Index(value), value.index, value.name]
        case pd.CategoricalIndex():
            return "categorical", [value.codes, value.categories, value.ordered, value.name]
        case pd.DatetimeIndex() if value.freq is not None:
            return "regular", [pd.DatetimeIndex(value, freq=None), value.freq]
        case pd.MultiIndex():
            return "levels", [list(value.levels), list(value.codes), list(value.names)]
        case pd.Index():
            is_array = isinstance(value.dtype, np.dtype) and value.dtype != object
            dtype = value.dtype.name if _NOT_INFERRED.fullmatch(value.dtype.name) else None
            return "index", [value.to_numpy() if is_array else value.tolist(), dtype, value.name]
        case pd.Interval():
            return "interval", [value.left, value.right, value.closed]
    return None


def _time_taken_apart(value: Any) -> tuple[str, Any] | None:
    match value:
        case dt.datetime():
            return "timestamp", [pd.Timestamp(value).to_datetime64(), value.tzinfo]
        case dt.date() | dt.time():
            return "date" if isinstance(value, dt.date) else "time", value.isoformat()
        case dt.timedelta():
            return "duration", pd.Timedelta(value).to_timedelta64()
        case pd.Period():
            return "period", [value.ordinal, value.freqstr]
        case np.busdaycalendar():
            return "business_days", [value.weekmask, value.holidays]
        case pd.offsets.BaseOffset() if hasattr(pd.offsets, type(value).__name__):
            return "frequency", [type(value).__name__, value.n, value.normalize, value.kwds]
        case dt.tzinfo():
            if name := getattr(value, "key", None) or getattr(value, "zone", None):  # or pytz's
                return "zone", name
            if (offset := value.utcoffset(None)) is not None:
                return "offset", offset.total_seconds()
            raise ValueError(
                f"Cannot save the time zone {value!r}, which has no name. Convert the times to a "
                "named one, as in tz_convert('Europe/Paris')."
            )
    return None


def _from_bytes(content: bytes, dtype: str) -> NDArray[Any]:
    if not _DTYPES.fullmatch(dtype):
        raise ValueError(f"it has an array of the type {dtype!r}")
    return np.frombuffer(content, dtype).astype(np.dtype(dtype).newbyteorder("="))


def _index(values: Any, dtype: str | None, name: Any) -> pd.Index:
    if dtype is not None and not _NOT_INFERRED.fullmatch(dtype):
        raise ValueError(f"it has ids of the type {dtype!r}")
    return pd.Index(values, dtype, name=name, tupleize_cols=False)


def _categorical(codes: Any, categories: pd.Index, is_ordered: bool, name: Any) -> pd.Index:
    return pd.Index(pd.Categorical.from_codes(codes, categories, is_ordered), name=name)


def _series(values: pd.Index, index: pd.Index | None = None, name: Any = None) -> pd.Series:
    return pd.Series(values, index, values.dtype, name)


def _table(columns: list[pd.Index], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    table = pd.DataFrame(dict(enumerate(map(_series, columns))), pd.RangeIndex(len(index)))
    return table.set_axis(index).set_axis(names, axis=1)


def _timestamp(instant: np.datetime64, zone: dt.tzinfo | None) -> pd.Timestamp:
    stamp = pd.Timestamp(instant)
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(zone)


def _frequency(name: str, n: int, normalize: bool, options: dict[str, Any]) -> Any:
    if not issubclass(kind := getattr(pd.offsets, name), pd.offsets.BaseOffset):
        raise ValueError(f"it has the unknown frequency {name!r}")
    return kind(n=n, normalize=normalize, **options)


def _random_state(state: Any) -> np.random.RandomState:
    random = np.random.RandomState(0)
    random.set_state(state)
    return random


def _generator(state: Any) -> np.random.Generator:
    bits = {name: getattr(np.random, name) for name in _BIT_GENERATORS}[state["bit_generator"]](0)
    bits.state = state
    return np.random.Generator(bits)


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "range": list,
    "dict": dict,
    "scalar": lambda parts: _from_bytes(bytes.fromhex(parts[0]), parts[1])[0],
    "float": float,
    "text": str,
    "bytes": bytes.fromhex,
    "decimal": Decimal,
    "uuid": UUID,
    "objects": lambda items: np.fromiter(items, dtype=object),
    "random": _random_state,
    "generator": _generator,
    "missing": {"<NA>": pd.NA, "NaT": pd.NaT}.__getitem__,
    "table": lambda parts: _table(*parts),
    "series": lambda parts: _series(*parts),
    "categorical": lambda parts: _categorical(*parts),
    "regular": lambda parts: pd.DatetimeIndex(*parts),
    "levels": lambda parts: pd.MultiIndex(parts[0], parts[1], names=parts[2]),
    "index": lambda parts: _index(*parts),
    "interval": lambda parts: pd.Interval(*parts),
    "timestamp": lambda parts: _timestamp(*parts),
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "duration": pd.Timedelta,
    "period": lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
    "business_days": lambda parts: np.busdaycalendar(list(map(int, parts[0])), parts[1]),
    "frequency": lambda parts: _frequency(*parts),
    "zone": lambda name: pd.DatetimeTZDtype(tz=ZoneInfo(name).key).tz,  # as this pandas has it
    "offset": lambda seconds: dt.timezone(dt.timedelta(seconds=seconds)),
}
