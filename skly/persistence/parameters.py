"""The forecaster's parameters. An estimator among them is a name and its own parameters.

So they need nothing that training left behind, nor the scikit-learn that wrote them.
"""

from collections.abc import Callable, KeysView
from inspect import isclass, isfunction, signature
from typing import Any

from sklearn.base import BaseEstimator

from skly.persistence.foreign import Trust, parts_of
from skly.persistence.kinds import KIND_OF, KINDS
from skly.persistence.values import Reader, Writer

_OUTPUT = "_sklearn_output_config"  # what set_output chose, which clones keep


class ParameterWriter(Writer):
    def __init__(self, members: dict[str, Any], trust: Trust) -> None:
        super().__init__(members)
        self.trust = trust

    def write_object(self, value: Any, place: str) -> Any:
        cls = type(value)
        if isinstance(value, KeysView):
            return self.write(list(value), place)
        if not hasattr(value, "get_params") or isclass(value):
            return self.write_foreign(_without_estimators(value), place)
        name = {"kind": KIND_OF[cls]} if cls in KIND_OF else {"class": self.trust.name(cls)}
        content = {**name, "parameters": value.get_params(deep=False)}
        if output := getattr(value, _OUTPUT, None):
            content["output"] = output
        return {"$estimator": self.write(content, place)}

    def write_foreign(self, value: Any, place: str) -> Any:
        if isfunction(value) and value.__name__ == "<lambda>":
            raise ValueError(
                f"{place.rpartition('/')[2]}=... is a lambda, and a file holds no code. Make the "
                "function by def and pass it in trusted=[...] to both save and skly.load."
            )
        if value in self.trust:
            return {"$trusted": self.trust.name(value)}
        return {"$skops": self.add_member(place, "skops", self.trust.dump(value))}


class ParameterReader(Reader):
    def __init__(self, read_member: Callable[[str], bytes], trust: Trust) -> None:
        super().__init__(read_member)
        self.trust = trust

    def read_tagged(self, tag: str, content: Any) -> Any:
        if tag == "trusted":
            return self.trust.find(content)
        if tag == "skops":
            return self.read_skops(self.read_member(content))
        if tag != "estimator":
            return super().read_tagged(tag, content)
        content = self.read(content)
        cls = KINDS[content["kind"]].cls if "kind" in content else self.trust.find(content["class"])
        return make_estimator(cls, content["parameters"], content.get("output"))

    def read_skops(self, content: bytes) -> Any:
        return _without_estimators(self.trust.load(content))


def make_estimator(cls: Any, parameters: dict[str, Any], output: Any = None) -> Any:
    if not hasattr(cls, "get_params"):
        raise ValueError(f"{cls.__name__} is not an estimator")
    if cls.__module__.startswith("sklearn."):  # whose releases retire parameters
        known = signature(cls).parameters
        parameters = {name: value for name, value in parameters.items() if name in known}
        _drop_caches(parameters)
    estimator = cls(**parameters)
    if output:
        setattr(estimator, _OUTPUT, output)
    return estimator


def _without_estimators(value: Any) -> Any:
    """In what skops stores, one would be tied to a scikit-learn release and escape our checks."""
    if any(isinstance(part, BaseEstimator) for part, _ in parts_of(value)):
        raise ValueError(
            f"The {type(value).__name__} among the parameters holds an estimator. Only a list, a "
            "tuple, a dict or another estimator may."
        )
    return value


def _drop_caches(parameters: dict[str, Any]) -> None:
    """Training would unpickle from the folder that ``memory`` names, here or in a search's grid."""
    for part, _ in parts_of(parameters):
        for key in list(part) if isinstance(part, dict) else ():
            if str(key).rpartition("__")[2] == "memory":
                del part[key]
