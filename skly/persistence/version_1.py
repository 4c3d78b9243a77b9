"""Files of skly 0.1.0, read as plain data into the schema. Their weights are never read."""

import io
import json
import zipfile
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from skly.data.tables.column_types import ColumnType
from skly.persistence.archive import check_sizes
from skly.persistence.foreign import scikit_learn_estimator
from skly.persistence.kinds import KINDS
from skly.persistence.parameters import ParameterReader, make_estimator
from skly.persistence.schema import to_plain

Plain = dict[str, Any]

_ESTIMATORS = {
    "BackpropMLPRegressor": "backprop MLP",
    "LyapunovMLPRegressor": "Lyapunov MLP",
    "DBNBackpropRegressor": "DBN with backprop",
    "DBNSGARegressor": "DBN with SGA",
    "LagWindow": "lag window",
}
_UNNAMED = "(other)"  # 0.1.0 kept no label for a category that had no column of its own
_TRUTHS = {"True": 1.0, "False": 0.0, "": np.nan}  # categories then, and numbers now


class Version1Reader(ParameterReader):
    """There a tag has no dollar sign, and an object is a class name with its fields."""

    def read_data(self) -> Plain:
        content = dict(json.loads(self.read_member("model.json"))["dict"])
        parameters, state = self.read(content["params"]), content["state"]["object"][1]
        calendar = state.pop("trained")["object"][1]["calendar"]
        state = {name: self.read(node) for name, node in state.items()}
        seed = parameters["random_state"]
        history = _history(state, _calendar(self.read(calendar)), 0 if seed is None else int(seed))
        return {"parameters": parameters, "history": history}

    def read(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return super().read(node)
        ((tag, content),) = node.items()
        match tag:
            case "scalar":
                return self.read_tagged("array", content)[()]
            case "index":
                return pd.Index(self.read(content))
            case "typed":
                return self.read_tagged("index", [*content, None])
            case "regressor":
                return self._regressor(self.read_member(content))
            case "object" if kind := _ESTIMATORS.get(content[0].rpartition(".")[2]):
                cls = KINDS[kind].cls
                nodes = _parameters_among(content[1], cls)
                return make_estimator(cls, {name: self.read(nodes[name]) for name in nodes})
            case "object":
                return {name: self.read(field) for name, field in content[1].items()}
        return self.read_tagged(tag, content)

    def _regressor(self, content: bytes) -> Any:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_sizes(archive, len(content))
            schema = json.loads(archive.read("schema.json"))
            return self._from_skops(schema, archive, schema["protocol"])

    def _from_skops(self, node: Plain, archive: zipfile.ZipFile, protocol: int) -> Any:
        """Only the parameters, as the rest may name classes that are gone."""

        def read(inner: Plain) -> Any:
            return self._from_skops(inner, archive, protocol)

        module, name, content = node["__module__"], node["__class__"], node.get("content", {})
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(content)
            case "ListNode":
                return list(map(read, content))
            case "TupleNode":
                return tuple(map(read, content))
            case "DictNode" if all(t["__class__"] == "str" for t in node["key_types"]["content"]):
                return {key: read(inner) for key, inner in content.items()}
            case "ObjectNode" if cls := _estimator_class(module, name):
                fields = content.get("content", {})
                nodes, output = _parameters_among(fields, cls), fields.get("_sklearn_output_config")
                parameters = {name: read(nodes[name]) for name in nodes}
                return make_estimator(cls, parameters, output and read(output))
        part = io.BytesIO()  # an array or a function, say, which skops reads as a file of its own
        with zipfile.ZipFile(part, "w") as copy:
            text = json.dumps(node | {"protocol": protocol})
            copy.writestr("schema.json", text)
            for member in archive.namelist():
                if json.dumps(member) in text:
                    copy.writestr(member, archive.read(member))
        return self.read_skops(part.getvalue())


def _estimator_class(module: str, name: str) -> Any:
    if module.startswith("skly."):
        return KINDS[_ESTIMATORS[name]].cls
    return scikit_learn_estimator(f"{module}.{name}")


def _parameters_among(fields: Plain, cls: type) -> Plain:
    return {name: fields[name] for name in signature(cls).parameters if name in fields}


def _history(state: Plain, calendar: Plain, seed: int) -> Plain:
    columns, features = {"is": "column names", **state["columns"]}, state["features"]
    return {
        "is": "history",
        "options": {
            "is": "options",
            "columns": columns,
            "absent": calendar["absent"],
            "seed": seed,
        },
        "style": _style(state["layout"], state["rows"]),
        "rows": _rows(state["rows"]),
        "calendar": calendar,
        "covariates": features and _covariates(features),
    }


def _rows(rows: Plain) -> Plain:
    return {**rows, "is": "rows", "axis": {"is": "axis", **rows["axis"]}}


def _calendar(calendar: Plain) -> Plain:
    grid = calendar.pop("grid")
    if "slots" in grid:
        grid |= {"is": "even steps", "open_slots": grid.pop("slots")}
    elif "per_year" in grid:
        grid |= {"is": "listed steps", "periods": (grid.pop("per_year"),)}
    else:
        grid |= {"is": "months"}
    return {"is": "calendar", "spacing": grid, **calendar}


def _style(layout: Plain, rows: Plain) -> Plain:
    """Results keep the types that 0.1.0 gave them."""
    library, id_type, time_type = layout["library"], None, None
    if layout["has_categorical_ids"]:
        id_type = _column_type(library, rows["ids"])
    if rows["axis"]["kind"] == "date":
        time_type = _column_type(library, None)
    return {
        "is": "style",
        "id_names": (layout["id_name"],),
        "time_name": layout["time_name"],
        "is_panel": layout["is_panel"],
        "library": library,
        "id_types": (to_plain(id_type),),
        "time_type": to_plain(time_type),
    }


def _column_type(library: str, categories: pd.Index | None) -> ColumnType:
    """Categorical or, without categories, of dates."""
    if library == "polars":
        import polars as pl

        return ColumnType.of_polars(
            pl.Series(dtype=pl.Date if categories is None else pl.Categorical)
        )
    if library == "pyarrow":
        import pyarrow as pa

        categorical = pa.dictionary(pa.uint32(), pa.string())
        return ColumnType.of_arrow(pa.date32() if categories is None else categorical)
    return ColumnType("pandas", "datetime64[us]" if categories is None else "category", categories)


def _covariates(features: Plain) -> Plain:
    columns = tuple(
        {"is": "covariate", "name": one["name"], "role": "static" if one["is_static"] else "known"}
        for one in features["columns"]
    )
    tables = tuple(map(_covariate_rows, features["tables"]))
    return {"is": "covariates", "columns": columns, "tables": tables}


def _covariate_rows(table: Plain) -> Plain:
    values, labels = table["rows"]["values"], list(table["labels"])
    is_absent = np.isnan(values)  # 0.1.0 did not tell a blank cell from one that was never given
    for number, (column, own) in enumerate(zip(values.T, table["labels"], strict=True)):
        if own is not None and _TRUTHS.keys() >= set(own) and any(own):
            numbers = np.array([*map(_TRUTHS.get, own), np.nan])
            column[:], labels[number] = numbers[np.nan_to_num(column, nan=-1).astype(int)], None
        elif own is not None and (column < 0).any():
            labels[number] = joined = tuple(dict.fromkeys((*own, _UNNAMED)))
            column[column < 0] = joined.index(_UNNAMED)
    return table | {
        "is": "covariate rows",
        "rows": _rows(table["rows"]),
        "labels": tuple(labels),
        "is_absent": is_absent if is_absent.any() else None,
    }
