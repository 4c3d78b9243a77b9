"""Saving and loading: the user's data, the model's state, and the choice to train again."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from skly.data.history import History
from skly.data.notices import notify
from skly.fitted.model import FittedModel
from skly.fitted.parameters import check_settings
from skly.models.settings import Settings
from skly.persistence.archive import Archive, FilePath, open_archive, write_archive
from skly.persistence.foreign import OutdatedError, Trust, UntrustedError, check_trees
from skly.persistence.parameters import ParameterReader, ParameterWriter
from skly.persistence.retraining import retrain
from skly.persistence.schema import history_from_plain, to_plain
from skly.persistence.state import StateReader, StateWriter
from skly.persistence.values import Writer
from skly.persistence.version_1 import Version1Reader

_DATA, _STATE = "data.json", "state.json"


def write_model(
    path: FilePath,
    parameters: dict[str, Any],
    history: History,
    model: FittedModel,
    trusted: Iterable[Any],
) -> None:
    """Whatever `read_model` would refuse is refused here, before the path is touched."""
    _settings(parameters, history)
    check_trees(model)
    trust, members = Trust(trusted), dict[str, Any]()
    encodings = () if history.covariates is None else history.covariates.encodings
    try:
        data = {
            "parameters": ParameterWriter(members, trust).write(parameters, "data/parameters"),
            "history": Writer(members).write(to_plain(history), "data/history"),
        }
        state = StateWriter(members, trust).write(
            {"fitted": model, "encodings": encodings}, "state"
        )
    except UntrustedError as error:
        raise ValueError(
            f"{', '.join(error.args)} cannot be saved safely, since loading would run code that "
            f"skly does not know. If you trust it, pass {_as_argument(error)} to both save and "
            "skly.load. Or pickle the forecaster if only you will load it."
        ) from None
    except RecursionError:
        raise ValueError(
            "This model cannot be saved, since one of its attributes refers back to it. Leave "
            "that out in __getstate__, or pickle the forecaster if only you will load it."
        ) from None
    write_archive(path, {_DATA: json.dumps(data), _STATE: json.dumps(state), **members})


def read_model(
    path: FilePath, defaults: dict[str, Any], trusted: Iterable[Any]
) -> tuple[dict[str, Any], History, FittedModel]:
    """The parameters, history and model. `defaults` has the parameters of this release."""
    trust = Trust(trusted)
    with open_archive(path) as archive, _naming(path):
        data = _read_data(archive, trust)
        if unknown := data["parameters"].keys() - defaults.keys():
            raise ValueError(f"it has the parameter {min(unknown)}, as if from a newer skly")
        parameters, history = defaults | data["parameters"], history_from_plain(data["history"])
        settings = _settings(parameters, history)
        try:
            return parameters, *_read_state(archive, trust, history)
        except OutdatedError as reason:
            advice = "Its data and parameters are kept. Save it anew, so that it trains only once."
            notify(1, "saved model is trained again|", [f"{path}: {reason}"], advice)
        return parameters, *retrain(history, settings)


def _read_data(archive: Archive, trust: Trust) -> Any:
    if archive.version == 1:
        return Version1Reader(archive.read, trust).read_data()
    return ParameterReader(archive.read, trust).read(json.loads(archive.read(_DATA)))


def _read_state(archive: Archive, trust: Trust, history: History) -> tuple[History, FittedModel]:
    if archive.version == 1:
        raise OutdatedError("it has format version 1")
    state = StateReader(archive.read, trust).read(json.loads(archive.read(_STATE)))
    model, store = state["fitted"], history.covariates
    learnt = store and replace(store, encodings=state["encodings"])
    if not isinstance(model, FittedModel) or (store and store.names) != (learnt and learnt.names):
        raise ValueError("its state is not that of its data")
    check_trees(model)
    whole = replace(history, covariates=learnt)
    vars(whole)["timeline"] = history.timeline  # it was laid for the checks, and is dear
    return whole, model


def _settings(parameters: dict[str, Any], history: History) -> Settings:
    """With the seed of the first fit, so that every load trains the same model."""
    return check_settings(parameters | {"random_state": history.options.seed})


def _as_argument(error: UntrustedError) -> str:
    return f"trusted=[{', '.join(name.rpartition('.')[2] for name in error.args)}]"


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """Whatever a forged file provokes, the user hears which file."""
    try:
        yield
    except Warning:  # the user has made notices errors
        raise
    except ImportError as error:
        raise ImportError(f"Cannot load {path}. {error}") from error
    except UntrustedError as error:
        raise ValueError(
            f"{path} needs {', '.join(error.args)}, and loading runs only code that you name. If "
            f"you trust it and the file, pass {_as_argument(error)} to skly.load."
        ) from None
    except Exception as error:
        raise ValueError(
            f"{path} does not hold a model that this skly can use ({error}). Fit and save it again."
        ) from error
