"""What every spacing can do."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from skly.data.arrays import Ints, Mask


class Located(NamedTuple):
    steps: Ints
    """The step of each time; for a closed time, the step before it."""
    is_off: Mask
    """The time is too far from any step."""
    is_closed: Mask


class Spacing(ABC):
    """A spacing that numbers clock times as consecutive steps.

    Series may share a spacing and still sit on other weekdays, minutes or days of the month.
    What tells them apart is their *anchor*: a few integers, along an array's last axis.
    """

    @property
    @abstractmethod
    def seasons(self) -> tuple[int, ...]:
        """The days, weeks and years that the steps suggest."""

    @abstractmethod
    def anchors(self, wall: Ints, bounds: Ints) -> Ints:
        """Read each series' anchor from its own latest times."""

    @abstractmethod
    def locate(self, wall: Ints, anchors: Ints) -> Located: ...

    @abstractmethod
    def stamps(self, steps: Ints, anchors: Ints) -> Ints: ...
