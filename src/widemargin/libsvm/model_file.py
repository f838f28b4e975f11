"""LIBSVM's model file: lines of a key and its values, then `SV` and a line for each."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from scipy import sparse

from widemargin.files import Location, quoted, reading_text, writing
from widemargin.libsvm.model import CLASSIFIERS, KERNEL_TYPES, SETTINGS, SVM_TYPES, Model
from widemargin.libsvm.probabilities import MARKS
from widemargin.libsvm.rows import LARGEST_INDEX, are_labels, blocks, formatted, joined
from widemargin.prediction.pairs import MAX_CLASSES

LISTS = "rho", "label", "probA", "probB", "prob_density_marks", "nr_sv"  # in the file's order
KEYS = "svm_type", "kernel_type", *SETTINGS["polynomial"], "nr_class", "total_sv", *LISTS
COUNTS = "degree", "nr_class", "total_sv", "nr_sv"
VECTORS_AT_ONCE = 2000


def write_model(model: Any, path: Location) -> None:
    """Write a file that LIBSVM's tools can use. An existing one is replaced whole or not at all.

    Parameters
    ----------
    model : Model, or a fitted SVC, NuSVC, ZeroOneSVC, SVR, NuSVR or OneClassSVM
        Its kernel must be built in or precomputed, and its classes whole numbers. X's first column
        becomes feature 1.
    path : str or Path
    """
    if not isinstance(model, Model):
        from widemargin.libsvm.conversion import converted  # it brings scikit-learn with it

        model = converted(model)
    total, is_classifier = model.SV.shape[0], model.svm_type in CLASSIFIERS
    numbers = {key: [getattr(model, key)] for key in SETTINGS.get(model.kernel_type, ())}
    numbers |= {"nr_class": [len(model.label) if is_classifier else 2], "total_sv": [total]}
    numbers |= {
        key: getattr(model, key) for key in LISTS if is_classifier or key not in ("label", "nr_sv")
    }
    lines = [f"svm_type {model.svm_type}", f"kernel_type {model.kernel_type}"]
    lines += [
        key + "".join(f" {value:.17g}" for value in values)
        for key, values in numbers.items()
        if values is not None
    ]
    with writing(path) as file:
        file.write("\n".join([*lines, "SV", ""]).encode())
        for first in range(0, total, VECTORS_AT_ONCE):
            part = slice(first, first + VECTORS_AT_ONCE)
            file.write(formatted(model.sv_coef.T[part], model.SV[part]).encode())


def read_model(path: Location, zero_based: bool = False) -> Model:
    """Read a model file of LIBSVM's, of any SVM type and kernel.

    Parameters
    ----------
    path : str or Path
    zero_based : bool, default=False
        Whether the first column of the X that it is to predict is feature 0, and not feature 1.

    Raises
    ------
    ValueError
        If the file is not one, is cut short, or contradicts itself.
    """
    with reading_text(path, advice="So it is not a LIBSVM model file.") as file:
        header = _Header(file, path)
        svm_type, kernel_type = (
            header.word("svm_type", SVM_TYPES),
            header.word("kernel_type", KERNEL_TYPES),
        )
        classes, total = header.number("nr_class"), header.number("total_sv")
        is_classifier = svm_type in CLASSIFIERS
        if not (1 <= classes <= MAX_CLASSES if is_classifier else classes == 2):
            limit = f"from 1 to {MAX_CLASSES:,}" if is_classifier else "2"
            raise header.fault("nr_class", f"must be {limit}")
        pairs = classes * (classes - 1) // 2
        optional = {"probA": pairs, "probB": pairs, "prob_density_marks": MARKS}
        sizes = {"rho": pairs} | {
            key: size for key, size in optional.items() if key in header.lines
        }
        sizes |= {"label": classes, "nr_sv": classes} if is_classifier else {}
        fields: dict[str, Any] = {key: header.numbers(key, size) for key, size in sizes.items()}
        fields |= {key: header.number(key) for key in SETTINGS.get(kernel_type, ())}
        fields["zero_based"] = zero_based
        if not is_classifier and np.isinf(fields["rho"]).any():
            raise header.fault("rho", "needs 1 finite number")
        if is_classifier and fields["nr_sv"].sum() != total:
            raise header.fault("nr_sv", f"must add up to total_sv, {total}")
        if is_classifier and len(set(fields["label"])) < classes:
            raise header.fault("label", "has a label twice")
        parts = list(blocks(_whole_lines(file, path), str(path), header.end + 1, classes - 1))

    if (found := sum(len(part.lines) for part in parts)) != total:
        raise ValueError(f"{path} has {found:,} support vectors, and its total_sv says {total:,}.")
    if not parts:
        return Model(
            svm_type,
            kernel_type,
            sv_coef=np.empty((classes - 1, 0)),
            SV=sparse.csr_array((0, 1)),
            **fields,
        )
    rows = joined(parts)
    if kernel_type == "precomputed":
        rows.serial_numbers(LARGEST_INDEX)
    return Model(svm_type, kernel_type, sv_coef=rows.heads.T.copy(), SV=rows.X, **fields)


def _whole_lines(file: IO[str], path: Location) -> Iterator[str]:
    for line in file:
        if line.strip() and not line.endswith("\n"):
            raise ValueError(
                f"{path} seems cut short: its last line has no end. If it is whole, add one."
            )
        yield line


class _Header:
    """The lines before the support vectors."""

    def __init__(self, file: IO[str], path: Location) -> None:
        self._path, self.lines = path, dict[str, tuple[int, list[str]]]()
        for number, line in enumerate(file, 1):
            key, *words = line.split() or [""]
            if key == "SV":
                self.end = number
                return
            if key and key not in KEYS:
                raise ValueError(
                    f"{path}, line {number}: a LIBSVM model file has no {quoted(key)}."
                )
            self.lines[key] = number, words
        raise ValueError(f"{path} is cut short, or not a LIBSVM model file: it has no line 'SV'.")

    def fault(self, key: str, reason: str) -> ValueError:
        return ValueError(f"{self._path}, line {self.lines[key][0]}: {key} {reason}.")

    def word(self, key: str, allowed: tuple[str, ...]) -> str:
        if (word := " ".join(self._words(key))) not in allowed:
            raise self.fault(key, f"must be one of {', '.join(allowed)}")
        return word

    def number(self, key: str) -> Any:
        return self.numbers(key, 1).item()

    def numbers(self, key: str, count: int) -> Any:
        words, is_whole = self._words(key), key in (*COUNTS, "label")
        try:
            values = np.array(words, np.float64)
        except ValueError:
            values = np.array([np.nan])
        # A class of weight zero leaves LIBSVM's rho infinite.
        if (
            len(values) != count
            or not (np.isfinite(values) | np.isinf(values) & (key == "rho")).all()
        ):
            raise self.fault(key, f"needs {count:,} finite number{'s' * (count != 1)}")
        if key in (*COUNTS, "gamma") and (values < 0).any():
            raise self.fault(key, "cannot be negative")
        if is_whole and not are_labels(values).all():
            raise self.fault(key, "takes whole numbers of 32 bits")
        return values.astype(np.intp) if is_whole else values

    def _words(self, key: str) -> list[str]:
        if key not in self.lines:
            raise ValueError(f"{self._path} lacks the line {key!r} of a LIBSVM model file.")
        return self.lines[key][1]
