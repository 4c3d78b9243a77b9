"""Saved models: one checksummed file of JSON and arrays, which loads without running code.

The user's data (`parameters`, `schema`) lies apart from the model's state (`state`, `kinds`), so
that a release which cannot use the state can train again.
"""

from skly.persistence.archive import FORMAT_VERSION
from skly.persistence.files import read_model, write_model

__all__ = ["FORMAT_VERSION", "read_model", "write_model"]
