"""Saved models: one checksummed file of JSON and arrays, which loads without running code."""

from skly.persistence.files import FORMAT_VERSION, read_model, write_model

__all__ = ["FORMAT_VERSION", "read_model", "write_model"]
