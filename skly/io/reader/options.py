"""What a user may say about a file, where it should not be inferred."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class ReadOptions:
    """The command's options of the same names. None or empty leaves a choice to the file."""

    time: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    sheet: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    zone: ZoneInfo | None = None
    exact: bool = False
    """Not an option: keep even the 17th digit, which pandas' quick parser may round."""
