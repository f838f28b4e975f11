"""Python's values as JSON. One that JSON lacks is an object with one key, which names its kind."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin.saving import records

SPARSE = {"csr_array": sparse.csr_array, "csr_matrix": sparse.csr_matrix}
COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
STEPS = ".steps", ".transformers", ".transformer_list"  # which have names to go by
BARE = str, int  # these skip a call, as a vocabulary can have millions
PLAIN_KINDS = "biufUSMm"  # of NumPy's types: those that hold no Python objects


class Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    def encode(self, value: Any, place: str) -> Any:
        """`place` says where in the model the value is, for an error."""

        def each(items: Any) -> list[Any]:
            return [item if type(item) in BARE else self.encode(item, place) for item in items]

        match value:
            case np.generic() if value.dtype.kind in "biufU":
                return {"scalar": [value.dtype.str, *each([value.item()])]}
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case list():
                return each(value)
            case (str(step), _) | (str(step), _, _) if type(value) is tuple and place.endswith(
                STEPS
            ):
                return {"tuple": [self.encode(item, f"{place}[{step!r}]") for item in value]}
            case tuple() | set() | frozenset() if type(value).__name__ in COLLECTIONS:
                return {type(value).__name__: each(value)}
            case dict():
                return {"dict": [each(pair) for pair in value.items()]}
            case slice() | range():
                return {type(value).__name__: each([value.start, value.stop, value.step])}
            case np.ma.MaskedArray():
                return {"masked": each([value.data, np.ma.getmaskarray(value)])}
            case np.ndarray() if value.dtype.kind in PLAIN_KINDS:
                self.arrays[name := f"{len(self.arrays)}.npy"] = value
                return {"array": name}
            case np.ndarray():
                return {"objects": [list(value.shape), each(value.ravel())]}
            case pd.Index() | pd.Series():
                return self.encode(value.to_numpy(), place)
            case sparse.csr_array() | sparse.csr_matrix():
                parts = value.data, value.indices, value.indptr, list(map(int, value.shape))
                return {type(value).__name__: each(parts)}
            case np.dtype():
                return {"dtype": value.str}
            case _ if constant := records.name_of_constant(value):
                return {"constant": constant}
            case np.random.RandomState():
                return {"random_state": each(value.get_state())}
        name, fields = records.record_of(value, place)
        return {
            "record": [
                name,
                {key: self.encode(item, f"{place}.{key}") for key, item in fields.items()},
            ]
        }


class Decoder:
    def __init__(self, array: Callable[[str], Any]) -> None:
        self._array, self._seen = array, set[str]()
        self.unsteady = set[str]()  # see `records.is_unsteady`

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [item if type(item) in BARE else self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((kind, content),) = node.items()
        if kind == "record":
            name, fields = content
            self.unsteady.update(filter(records.is_unsteady, [name]))
            return records.restored(name, {key: self.decode(item) for key, item in fields.items()})
        content = self.decode(content)
        match kind:
            case "scalar":
                return np.dtype(content[0]).type(content[1])
            case "float":
                return float(content)
            case "tuple" | "set" | "frozenset":
                return COLLECTIONS[kind](content)
            case "dict":
                return dict(content)
            case "slice" | "range":
                return (slice if kind == "slice" else range)(*content)
            case "masked":
                return np.ma.MaskedArray(*content[:2])
            case "array" if content not in self._seen:  # or a small file could fill the memory
                self._seen.add(content)
                return self._array(content)
            case "objects":
                return np.fromiter(content[1], object).reshape(content[0])
            case "csr_array" | "csr_matrix":
                matrix = SPARSE[kind](tuple(content[:3]), shape=tuple(content[3]))
                matrix.check_format(full_check=True)
                return matrix
            case "dtype":
                return np.dtype(content)
            case "constant":
                return records.constant_named(content)
            case "random_state":
                generator = np.random.RandomState()
                if not 0 <= content[2] <= len(content[1]):
                    raise ValueError("a random state is out of range")
                generator.set_state(tuple(content))
                return generator
        raise ValueError(f"unexpected {kind!r}")
