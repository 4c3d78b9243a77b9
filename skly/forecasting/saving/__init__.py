"""Saved models: one checksummed file of JSON and arrays, which loads without running code."""

from skly.forecasting.saving.files import FORMAT_VERSION, read_model, write_model

__all__ = ["FORMAT_VERSION", "read_model", "write_model"]
