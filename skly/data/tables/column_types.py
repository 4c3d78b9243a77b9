"""The types of a table's id and time columns, so that results can be joined back to it."""

import io
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, Self

import pandas as pd


class ColumnType(NamedTuple):
    """A type as plain data, which needs its library only when a column is made."""

    library: str
    """"pandas", "polars" or "pyarrow", which also stands for pandas' Arrow types."""
    dtype: str | bytes
    """pandas' name for it, or else an empty column in Arrow's IPC format."""
    categories: pd.Index | None = None
    is_ordered: bool = False

    @classmethod
    def of_pandas(cls, dtype: Any) -> Self:
        if isinstance(dtype, pd.CategoricalDtype):
            return cls("pandas", "category", dtype.categories, bool(dtype.ordered))
        if isinstance(dtype, pd.ArrowDtype):
            return cls.of_arrow(dtype.pyarrow_dtype)
        return cls("pandas", f"string[{dtype.storage}]" if str(dtype) == "string" else str(dtype))

    @classmethod
    def of_arrow(cls, dtype: Any) -> Self:
        import pyarrow as pa

        return cls("pyarrow", pa.schema([("", dtype)]).serialize().to_pybytes())

    @classmethod
    def of_polars(cls, column: Any) -> Self:
        return cls("polars", column.clear().alias("").to_frame().write_ipc(None).getvalue())

    def to_pandas(self, values: pd.Index) -> pd.Index:
        """The values in this type, or as they are if it cannot hold them all."""
        if self.categories is not None:
            added = values[~values.isin(self.categories)].unique()
            categories = self.categories.append(added) if len(added) else self.categories
            return values.astype(pd.CategoricalDtype(categories, self.is_ordered))
        if self.library == "pyarrow":
            array = pd.arrays.ArrowExtensionArray(self.to_arrow(values))
            return pd.Index(array, name=values.name)
        if self.library == "pandas" and str(values.dtype) != self.dtype:
            with suppress(TypeError, ValueError, OverflowError):
                cast = values.astype(self.dtype)
                if (cast == values).all():  # pandas wraps integers that do not fit
                    return cast
        return values

    def to_arrow(self, values: pd.Index) -> Any:
        import pyarrow as pa

        dtype = _arrow_type(self.dtype)
        is_dictionary = pa.types.is_dictionary(dtype)
        array = pa.array(values)
        with suppress(pa.ArrowException):
            array = array.cast(dtype.value_type if is_dictionary else dtype)
        if is_dictionary:
            array = array.dictionary_encode()
            with suppress(pa.ArrowException):
                array = array.cast(dtype)
        return array

    def to_polars(self, column: Any) -> Any:
        """Cast a Polars column, unless this type cannot hold all of it."""
        import polars as pl

        dtype = _polars_type(self.dtype)
        if isinstance(dtype, pl.Enum):
            labels = pl.concat([dtype.categories.alias(column.name), column.cast(pl.String)])
            dtype = pl.Enum(labels.unique(maintain_order=True))
        with suppress(pl.exceptions.PolarsError):
            cast = column.cast(dtype)
            if dtype.is_temporal() or (cast.cast(column.dtype) == column).all():
                return cast
        return column


@lru_cache
def _arrow_type(schema: bytes) -> Any:
    import pyarrow as pa

    return pa.ipc.read_schema(pa.py_buffer(schema)).types[0]


@lru_cache
def _polars_type(empty_column: bytes) -> Any:
    import polars as pl

    return pl.read_ipc(io.BytesIO(empty_column)).dtypes[0]
