"""Showing users' text."""

import re

# Control characters, those that reverse the direction of writing, and what XML forbids.
_UNSHOWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey, or that would spoil a page or picture.

    Examples
    --------
    >>> print(printable("bell\a"))
    bell\x07
    """
    return _UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], text)
