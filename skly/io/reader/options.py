"""What a user may say about a file, where it should not be inferred."""

from typing import NamedTuple
from zoneinfo import ZoneInfo


class ReadOptions(NamedTuple):
    """The options of `skly.read_file`. None leaves a choice to the file."""

    time: tuple[str, ...] | None = None
    target: tuple[str, ...] | None = None
    id: tuple[str, ...] | None = None
    covariates: tuple[str, ...] | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    zone: ZoneInfo | None = None
    exact: bool = False
