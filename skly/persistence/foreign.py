"""Code from outside skly: which of it a file may name, and storing its objects through skops."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from inspect import isclass, isfunction, ismodule
from pkgutil import resolve_name
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator

from skly._extras import needs_extra
from skly.persistence.archive import check_sizes

# skops distrusts trees only for their unchecked indices, and `check_trees` checks those.
_TREE = "sklearn.tree._tree.Tree"
_BOOSTED_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
# skops knows these only under the module that the installed NumPy gives them, which has changed.
_UFUNCS = " ".join(one.__name__ for one in vars(np).values() if isinstance(one, np.ufunc))
# Beyond what skops trusts: plain records and pure functions, by module.
_HARMLESS_BY_MODULE = {
    "numpy": f"dtype mean median {_UFUNCS}",
    "numpy._core._multiarray_umath": _UFUNCS,
    "scipy._lib.array_api_compat.numpy._aliases": "asarray",
    "scipy.interpolate._bsplines": "BSpline",
    "sklearn._loss.loss": "HalfTweedieLoss HalfTweedieLossIdentity",
    "sklearn.feature_selection._mutual_info": "mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "f_classif f_regression r_regression",
    "sklearn.gaussian_process.kernels": "ConstantKernel DotProduct ExpSineSquared Matern Product "
    "RBF RationalQuadratic Sum WhiteKernel",
    "sklearn.metrics._regression": "mean_absolute_error mean_squared_error median_absolute_error "
    "r2_score root_mean_squared_error",
    "sklearn.metrics._scorer": "_PassthroughScorer _Scorer",
    "sklearn.model_selection._split": "KFold TimeSeriesSplit",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
}
HARMLESS = {f"{home}.{one}" for home, names in _HARMLESS_BY_MODULE.items() for one in names.split()}


class OutdatedError(Exception):
    """This release, or a library that it uses, cannot use some state. The message says why."""


class UntrustedError(Exception):
    """Its arguments are the names of classes and functions that the user has not vouched for."""


class Trust:
    """scikit-learn's estimators, and the classes and functions that the user passed in."""

    def __init__(self, trusted: Iterable[Any]) -> None:
        is_one = isinstance(trusted, str) or not isinstance(trusted, Iterable)
        given: list[Any] = [trusted] if is_one else list(trusted)
        for one in given:
            if not (isclass(one) or isfunction(one)) or one.__name__ == "<lambda>":
                raise ValueError(
                    f"trusted=... holds {one!r}. Give the classes themselves, or functions made "
                    "by def, as in trusted=[MyModel]."
                )
        self.given = {full_name(one): one for one in given}

    def __contains__(self, code: Any) -> bool:
        return any(code is one for one in self.given.values())

    def name(self, code: Any) -> str:
        """The name from which `find` gives this class or function back."""
        name = full_name(code)
        if code in self or name in HARMLESS:
            return name
        if scikit_learn_estimator(name) is not code:
            raise UntrustedError(name)
        return ".".join([*name.split(".")[:2], code.__name__])  # its private module may move

    def find(self, name: str) -> Any:
        """The user's code may have moved to another module, as it does from a script."""
        if name in HARMLESS:
            return resolve_name(name)
        alike = [one for one in self.given.values() if one.__name__ == name.rpartition(".")[2]]
        found = self.given.get(name) or scikit_learn_estimator(name)
        if found is None and len(alike) != 1:
            raise UntrustedError(name)
        return found or alike[0]

    def dump(self, value: Any) -> bytes:
        """Store an object through skops, or refuse one that `load` would."""
        with needs_extra("skops", f"Saving a {type(value).__name__}"):
            import skops.io

        try:
            content: bytes = skops.io.dumps(value)
            self.load(content)
        except UntrustedError:
            raise
        except Exception as error:  # skops raises many kinds of error for what it cannot store
            raise ValueError(
                f"A {type(value).__name__} in this model cannot be saved safely: {error}. Use a "
                "model without it, or pickle the forecaster if only you will load it."
            ) from error
        return content

    def load(self, content: bytes) -> Any:
        with needs_extra("skops", "A model with another library's objects"):
            import skops.io

        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_sizes(archive, len(content))
        with _unreadable():
            named = skops.io.get_untrusted_types(data=content)
        given = (f"{one.__module__}.{one.__name__}" for one in self.given.values())
        if untrusted := sorted(set(named) - {_TREE, _BOOSTED_TREE, *HARMLESS, *given}):
            raise UntrustedError(*untrusted)
        with _unreadable():
            return skops.io.loads(content, trusted=named)


def full_name(code: Any) -> str:
    return f"{code.__module__}.{code.__qualname__}"


def parts_of(value: Any) -> Iterator[tuple[Any, int]]:
    """An object and all within it, each with the number of inputs that its owner accepts."""
    waiting, seen = [(value, 0)], set()
    while waiting:
        part, n_features = waiting.pop()
        if isinstance(part, str | int | float | None):
            continue
        yield part, n_features
        if id(part) in seen or isclass(part) or ismodule(part):
            continue
        seen.add(id(part))
        inner: Iterable[Any]
        if isinstance(part, np.ndarray):
            inner = part.flat if part.dtype == object else ()
        elif isinstance(part, list | tuple | set | dict):
            inner = part.values() if isinstance(part, dict) else part
        else:
            fields = getattr(part, "__dict__", {})
            inner, n_features = fields.values(), fields.get("n_features_in_", n_features)
        waiting += [(one, n_features) for one in inner]


def check_trees(value: Any) -> None:
    for part, n_features in parts_of(value):
        if full_name(type(part)) in (_TREE, _BOOSTED_TREE):
            _check_tree(part, n_features)


def scikit_learn_estimator(name: str) -> Any:
    """Only public modules are imported, whatever a file names."""
    library, *path = name.split(".")
    if library != "sklearn" or len(path) < 2 or path[0] not in sklearn.__all__:
        return None
    found = vars(import_module(f"sklearn.{path[0]}")).get(path[-1])
    return found if isclass(found) and issubclass(found, BaseEstimator) else None


@contextmanager
def _unreadable() -> Iterator[None]:
    """The checksum has matched, so it is skops or the object's library that has changed."""
    try:
        yield
    except Exception as error:
        raise OutdatedError(f"skops cannot read a part of it, {error}") from error


def _check_tree(tree: Any, n_features: int) -> None:
    """Every branch must lead forward to a node of the tree, by an input that exists."""
    if full_name(type(tree)) == _TREE:
        if not 0 < tree.node_count <= tree.capacity:
            raise ValueError("one of its trees miscounts its nodes")
        left, right, feature = tree.children_left, tree.children_right, tree.feature
        is_leaf = left == -1
    else:
        if not len(tree.nodes) or tree.nodes["is_categorical"].any():
            raise ValueError("one of its trees is empty or splits on categories")
        left, right, feature = (tree.nodes[name] for name in ("left", "right", "feature_idx"))
        is_leaf = tree.nodes["is_leaf"] != 0
    stays_inside = np.maximum(left, right) < len(is_leaf)
    leads_on = np.minimum(left, right) > np.arange(len(is_leaf))
    if not (is_leaf | (stays_inside & leads_on & (feature >= 0) & (feature < n_features))).all():
        raise ValueError("one of its trees has a branch that leads outside it")
