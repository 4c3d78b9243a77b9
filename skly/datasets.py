"""Published data sets, downloaded once and checked against their hashes."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_file, get_data_home

from skly._extras import needs_extra

_CATS_URL = (
    "https://raw.githubusercontent.com/cran/TSPred/1bbda4c7d3278461029b179aec7ebff397d27f50/data"
)
_CATS_HASHES = {
    "CATS": "954e897a7c8ecdfb3e9efc07fe63d77c568e39774a1c5754b869d482e33bceb8",
    "CATS.cont": "a00f483752599233eff2778837e8cf42ad144d18949ab64832affd5afda2120d",
}


def fetch_cats(data_home: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """Load the CATS benchmark: 5,000 steps, of which the last 20 in every 1,000 were hidden.

    The series is by Lendasse, Oja, Simula and Verleysen (IJCNN 2004), and the files are those
    of the R package TSPred 5.1.1 by Salles and Ogasawara. Needs the extra ``datasets``.

    Parameters
    ----------
    data_home : str or path, optional
        The folder that keeps ``CATS.rda`` and ``CATS.cont.rda``; by default ``skly`` in
        scikit-learn's data folder. Files that are already there need no network.

    Returns
    -------
    DataFrame
        Indexed by the step ``t``, from 1 to 5,000. ``known`` holds what the competitors saw and
        is NaN in the five blocks. ``hidden`` holds the blocks and is NaN elsewhere.

    Raises
    ------
    OSError
        If a file cannot be downloaded, or is not the published one.

    Examples
    --------
    >>> cats = fetch_cats()  # doctest: +SKIP
    >>> cats.count().to_dict()  # doctest: +SKIP
    {'known': 4900, 'hidden': 100}
    """
    folder = Path(get_data_home(), "skly") if data_home is None else Path(data_home).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    known, hidden = (_fetch_table(name, sha256, folder) for name, sha256 in _CATS_HASHES.items())
    # Each column of the files is one stretch, and the block that follows it.
    values = np.vstack([known, hidden]).ravel(order="F")
    series = pd.Series(values, index=pd.RangeIndex(1, len(values) + 1, name="t"))
    is_known = np.arange(len(values)) % (len(known) + len(hidden)) < len(known)
    return pd.DataFrame({"known": series.where(is_known), "hidden": series.mask(is_known)})


def _fetch_table(name: str, sha256: str, folder: Path) -> pd.DataFrame:
    with needs_extra("datasets", "Reading the CATS files"):
        import rdata

    file_name = f"{name}.rda"
    url = f"{_CATS_URL}/{file_name}"
    try:
        path = fetch_file(url, folder, file_name, sha256)
    except OSError as error:
        raise OSError(
            f"Could not fetch {url}: {error}\nTry again, or put a copy of that file in {folder}."
        ) from error
    return rdata.read_rda(path)[name].astype(np.float64)
