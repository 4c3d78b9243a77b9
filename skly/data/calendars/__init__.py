"""Which times are steps: found from the rows, and continued into the future."""

from skly.data.calendars.calendar import Absent, Alignment, Calendar
from skly.data.calendars.inference import calendar_of_periods, infer_calendar, with_clock_of

__all__ = [
    "Absent",
    "Alignment",
    "Calendar",
    "calendar_of_periods",
    "infer_calendar",
    "with_clock_of",
]
