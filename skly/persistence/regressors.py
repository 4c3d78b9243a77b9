"""Other libraries' regressors, stored by skops with trusted types only."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from skly._extras import needs_extra
from skly.persistence.classes import allowed_classes

_TREE = "sklearn.tree._tree.Tree"
_BOOSTED_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
_PLAIN_RECORDS = (
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "skly.windows.LagWindow",
    "numpy.dtype",
)


def dump_regressor(regressor: Any) -> bytes:
    """Store a regressor, or refuse one that `load_regressor` would."""
    with needs_extra("skops", f"Saving a {type(regressor).__name__}"):
        import skops.io

    try:
        content: bytes = skops.io.dumps(regressor)
        load_regressor(content)
    except Exception as error:  # skops raises many kinds of error for what it cannot store
        raise ValueError(
            f"The regressor {type(regressor).__name__} cannot be saved safely: {error}. Use one of "
            "skly's networks or a plain scikit-learn regressor, or pickle the forecaster if only "
            "you will load it."
        ) from error
    return content


def load_regressor(content: bytes) -> Any:
    with needs_extra("skops", "A model with another library's regressor"):
        import skops.io

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_archive(archive, len(content))
    # skops distrusts trees only for their unchecked indices, and those are checked below.
    trusted = {_TREE, _BOOSTED_TREE, *_PLAIN_RECORDS, *map(_path, allowed_classes().values())}
    named = skops.io.get_untrusted_types(data=content)
    if untrusted := sorted(set(named) - trusted):
        raise ValueError(f"it needs types that are not trusted, {', '.join(untrusted)}")
    regressor = skops.io.loads(content, trusted=named)
    for tree, n_features in _trees(regressor, 0, set()):
        _check_tree(tree, n_features)
    return regressor


def check_archive(archive: zipfile.ZipFile, size: int) -> None:
    """Without compression or overlap, a zip's contents are no larger than the file."""
    members = archive.infolist()
    is_stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
    if not is_stored or sum(max(m.file_size, m.compress_size) for m in members) > size:
        raise ValueError("it is compressed, or claims more bytes than it has")


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def _trees(value: Any, n_features: int, seen: set[int]) -> Iterator[tuple[Any, int]]:
    """Every tree inside an estimator, with the number of inputs that its owner accepts."""
    if _path(type(value)) in (_TREE, _BOOSTED_TREE):
        yield value, n_features
    if id(value) in seen or isinstance(value, type):
        return
    seen.add(id(value))
    parts: Iterable[Any]
    if isinstance(value, np.ndarray):
        parts = value.flat if value.dtype == object else ()
    elif isinstance(value, list | tuple | set | dict):
        parts = value.values() if isinstance(value, dict) else value
    else:
        fields = getattr(value, "__dict__", {})
        parts, n_features = fields.values(), fields.get("n_features_in_", n_features)
    for part in parts:
        yield from _trees(part, n_features, seen)


def _check_tree(tree: Any, n_features: int) -> None:
    """Every branch must lead forward to a node of the tree, by an input that exists."""
    if _path(type(tree)) == _TREE:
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
