"""The history and the covariates as plain data, under names that never change.

Every later release must read this. If a class renames a field, map the old key to it here. A new
field needs a key, and a default for the files that lack it.
"""

from typing import Any, NamedTuple

import numpy as np

from skly.data.axis import Axis
from skly.data.calendars import Calendar
from skly.data.calendars.even import Even
from skly.data.calendars.listed import Listed
from skly.data.calendars.months import Months
from skly.data.covariates import CovariateStore
from skly.data.covariates.encoding import Encoding
from skly.data.history import History
from skly.data.holidays import HolidayClosures
from skly.data.options import DataOptions
from skly.data.rows import RawRows, Rows
from skly.data.steps.checks import check_stored, check_timeline
from skly.data.tables.column_types import ColumnType
from skly.data.tables.covariates import Covariates
from skly.data.tables.style import Columns, TableStyle


class Entry(NamedTuple):
    cls: Any
    attributes: dict[str, str]
    """By their keys in a file."""


def _entry(cls: type, keys: str, **renamed: str) -> Entry:
    return Entry(cls, {key: key for key in keys.split()} | renamed)


SCHEMA = {
    "history": _entry(
        History, "options style rows calendar covariates logger_step raw raw_covariates"
    ),
    "options": _entry(DataOptions, "columns absent seed holidays past_covariates freq aggregate"),
    "column names": _entry(Columns, "id time target"),
    "style": _entry(TableStyle, "id_names time_name is_panel library id_types time_type"),
    "column type": _entry(ColumnType, "library dtype categories is_ordered"),
    "rows": _entry(Rows, "ids bounds axis ticks values"),
    "raw rows": _entry(RawRows, "ids series axis ticks values"),
    "axis": _entry(Axis, "kind unit zone nanoseconds offsets"),
    "calendar": _entry(
        Calendar, "spacing absent is_dated is_local usual_opening holidays closures"
    ),
    "even steps": _entry(Even, "step tolerance origin open_slots"),
    "months": _entry(Months, "stride rule"),
    "listed steps": _entry(Listed, "times phrase periods"),
    "closed holidays": _entry(HolidayClosures, "is_usual exceptions"),
    # What an encoding has learnt is the model's state.
    "covariates": _entry(CovariateStore, "region_column tables", columns="encodings"),
    "covariate": _entry(Encoding, "name role"),
    "covariate rows": _entry(Covariates, "rows by_id by_time names labels is_absent"),
}
_NAME_OF = {entry.cls: name for name, entry in SCHEMA.items()}


def to_plain(value: Any) -> Any:
    if (name := _NAME_OF.get(type(value))) is None:
        return tuple(map(to_plain, value)) if type(value) is tuple else value
    attributes = SCHEMA[name].attributes
    return {"is": name} | {key: to_plain(getattr(value, own)) for key, own in attributes.items()}


def history_from_plain(plain: Any) -> History:
    """Its covariates have their names and roles, and no encoding yet."""
    history: History = _from_plain(plain)
    check_stored(history.rows)
    if np.isinf(history.rows.values).any():
        raise ValueError("its history has an infinite value")
    check_timeline(history.timeline)
    return history


def _from_plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(map(_from_plain, value)) if type(value) is tuple else value
    cls, attributes = SCHEMA[value["is"]]
    if unknown := value.keys() - {"is", *attributes}:
        raise ValueError(f"its {value['is']} has {min(unknown)!r}, as if from a newer skly")
    return cls(**{own: _from_plain(value[key]) for key, own in attributes.items() if key in value})
