"""The allow-list: the only classes that a file can name."""

import dataclasses
import inspect
import pkgutil
from functools import cache
from importlib import import_module

from sklearn.base import BaseEstimator

_HOMES = (
    "skly.data.history",
    "skly.data.options",
    "skly.data.rows",
    "skly.data.axis",
    "skly.data.covariates",
    "skly.data.days",
    "skly.data.holidays",
    "skly.fitted.model",
    "skly.fitted.bounds",
    "skly.fitted.calibration",
    "skly.fitted.intervals",
    "skly.fitted.outliers",
    "skly.fitted.spread",
    "skly.data.tables.style",
    "skly.data.tables.column_types",
    "skly.data.tables.covariates",
    "skly.data.calendars",
    "skly.models",
    "skly.regressors",
    "skly._engine",
)


def name_of(cls: type) -> str:
    """A name that survives a move to another file of the same package, as 'models.Model'."""
    return f"{cls.__module__.split('.')[-2:][0].lstrip('_')}.{cls.__name__}"


@cache
def allowed_classes() -> dict[str, type]:
    """skly's public records (dataclasses and named tuples) and regressors, by name."""
    modules = [import_module(home) for home in _HOMES]
    for package in [module for module in modules if hasattr(module, "__path__")]:
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        modules += [import_module(module.name) for module in found]
    classes: dict[str, type] = {}
    for module in modules:
        for name, cls in inspect.getmembers(module, inspect.isclass):
            is_own = cls.__module__ == module.__name__ and not name.startswith("_")
            is_storable = fields_of(cls) is not None or issubclass(cls, BaseEstimator)
            if is_own and is_storable and classes.setdefault(name_of(cls), cls) is not cls:
                raise TypeError(f"Two classes would be saved as {name_of(cls)}. Rename one.")
    return classes


def fields_of(cls: type) -> tuple[str, ...] | None:
    """The arguments that rebuild a record, or None if the class is not one."""
    if dataclasses.is_dataclass(cls) and not issubclass(cls, BaseEstimator):
        return tuple(field.name for field in dataclasses.fields(cls) if field.init)
    return getattr(cls, "_fields", None) if issubclass(cls, tuple) else None
