"""The model's state: components under their kind and version, with their fields by name.

Nothing here knows a component's fields. The dataclasses and named tuples within a component are
*records*, known by their fields' names alone, so a class can be renamed or moved freely.
"""

import dataclasses
import sys
from functools import cache
from inspect import isclass
from itertools import pairwise
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from skly._engine import RADIUS, Network
from skly._engine.epochs import TrainingState
from skly.persistence.foreign import HARMLESS, OutdatedError, full_name, parts_of
from skly.persistence.kinds import KIND_OF, KINDS, edition_of
from skly.persistence.parameters import ParameterReader, ParameterWriter

_HOMES = ("skly.data.", "skly.models.", "skly.fitted.", "skly.regressors.", "skly._engine.")


class StateWriter(ParameterWriter):
    def write_object(self, value: Any, place: str) -> Any:
        cls = type(value)
        if cls in KIND_OF:
            return {"$component": edition_of(cls) | {"fields": self.write(_fields(value), place)}}
        if _is_ours(cls):
            if _record_classes().get(frozenset(_record_fields(cls))) != [cls]:
                raise ValueError(
                    f"A {cls.__name__} in this model cannot be saved, as skly.persistence.kinds "
                    "does not list it. Pickle the forecaster if only you will load it."
                )
            return {"$record": self.write(_fields(value), place)}
        if cls is Bunch:
            return {"$bunch": self.write(dict(value), place)}
        if self._is_taken_apart(value):
            content = {"class": self.trust.name(cls), **edition_of(cls)}
            node = {"$object": content | {"fields": self.write(value.__getstate__(), place)}}
        else:
            node = self.write_foreign(value, place)
        if cls.__module__.startswith("sklearn.") or "$skops" in node:
            return {"$scikit-learn": [sklearn.__version__, node]}
        return node

    def _is_taken_apart(self, value: Any) -> bool:
        """The user's plain classes, and estimators that hold ours, which skops would name."""
        cls: Any = type(value)
        if cls in self.trust:
            reducers = cls.__reduce__, cls.__reduce_ex__
            is_plain = cls.__new__ is object.__new__ and hasattr(value, "__dict__")
            return is_plain and reducers == (object.__reduce__, object.__reduce_ex__)
        return (isinstance(value, BaseEstimator) or full_name(cls) in HARMLESS) and any(
            _is_ours(type(part)) or part in self.trust or type(part) in self.trust
            for part, _ in parts_of(value)
        )


class StateReader(ParameterReader):
    def read_tagged(self, tag: str, content: Any) -> Any:
        match tag:
            case "component" if content["kind"] not in KINDS:
                raise OutdatedError(f"this skly has no {content['kind']}")
            case "component":
                return self._component(KINDS[content["kind"]].cls, content)
            case "object":
                return self._component(self.trust.find(content["class"]), content)
            case "record":
                if len(classes := _record_classes().get(frozenset(content), [])) != 1:
                    raise OutdatedError("its state has other fields than this skly's")
                return classes[0](**self.read(content))
            case "bunch":
                return Bunch(**self.read(content))
            case "scikit-learn" if content[0] != sklearn.__version__:
                raise OutdatedError(f"it was trained with scikit-learn {content[0]}")
            case "scikit-learn":
                return self.read(content[1])
        return super().read_tagged(tag, content)

    def read_skops(self, content: bytes) -> Any:
        return self.trust.load(content)

    def _component(self, cls: Any, content: dict[str, Any]) -> Any:
        edition = edition_of(cls)
        if content.get("version") != edition.get("version"):
            raise OutdatedError(f"its {content.get('kind', cls.__name__)} is of another version")
        if content.get("fingerprint") != edition.get("fingerprint"):
            raise OutdatedError("it was trained with other pretrained weights")
        fields = self.read(content["fields"])
        if cls is Network:
            return _padded_network(**fields)
        if _is_ours(cls) and _record_fields(cls):
            return cls(**fields)
        instance = cls.__new__(cls)
        if cls not in self.trust and any(callable(getattr(cls, name, 0)) for name in fields):
            raise ValueError(f"it replaces a method of {cls.__name__}")
        if hasattr(instance, "__setstate__"):
            instance.__setstate__(fields or {})
        else:
            vars(instance).update(fields or {})
        return instance


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, Network):
        return {
            "activations": [value.activation, value.output_activation],
            "weights": value.coefs,
            "biases": value.intercepts,
            "radius": value.parameters[RADIUS],
        }
    if names := _record_fields(type(value)):
        return {name: getattr(value, name) for name in names}
    # An optimiser's moments are thrice the weights, and a loaded forecaster never goes on training.
    return {name: one for name, one in vars(value).items() if not isinstance(one, TrainingState)}


def _padded_network(
    activations: list[str], weights: list[Any], biases: list[Any], radius: float
) -> Network:
    sizes, dtype = (len(weights[0]), *map(len, biases)), weights[0].dtype
    shapes = [array.shape for array in weights]
    if dtype not in (np.float32, np.float64) or shapes != list(pairwise(sizes)):
        raise ValueError("the layers of a network do not fit together")
    network = Network.zeros(sizes, activations[0], activations[1], dtype)
    for view, array in zip(network.coefs + network.intercepts, weights + biases, strict=True):
        view[:] = array
    network.parameters[RADIUS] = radius
    return network


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("skly.")


def _record_fields(cls: type) -> tuple[str, ...]:
    """The arguments that rebuild a record; none if the class is not one."""
    if dataclasses.is_dataclass(cls) and not issubclass(cls, BaseEstimator):
        return tuple(field.name for field in dataclasses.fields(cls) if field.init)
    return getattr(cls, "_fields", ()) if issubclass(cls, tuple) else ()


@cache
def _record_classes() -> dict[frozenset[str], list[type]]:
    """By their fields. Importing the kinds has imported every module that they use."""
    classes: dict[frozenset[str], list[type]] = {}
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(_HOMES)]
    for cls in {one for module in modules for one in vars(module).values() if isclass(one)}:
        if cls.__module__.startswith(_HOMES) and cls not in KIND_OF and _record_fields(cls):
            classes.setdefault(frozenset(_record_fields(cls)), []).append(cls)
    return classes
