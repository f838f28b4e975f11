"""`save` and `load`. A file is a ZIP archive of one JSON document and the arrays that it names."""

import json
import os
import re
import warnings
import zipfile
from functools import cache
from importlib import metadata
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widemargin.files import DAMAGE, Location, replacing
from widemargin.saving import records, table_models
from widemargin.saving.values import Decoder, Encoder
from widemargin.tables.model import TableModel

FORMAT, VERSION = "widemargin model", 1
DOCUMENT = "model.json"
LARGEST_FILE, LARGEST_DOCUMENT = 32 * 10**9, 10**9  # bytes
# What a file can cause when it is not as `save` wrote it.
NONSENSE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)
version = cache(metadata.version)  # finding one takes as long as saving a small model


def save(model: Any, path: Location) -> None:
    """Write a fitted model to a file. An existing one is replaced whole or not at all.

    Parameters
    ----------
    model : estimator
        Any of widemargin's, alone or at the end of a ``Pipeline`` of scikit-learn's usual steps.
        A file holds no code, so it cannot have a function among its parameters.
    path : str or Path

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from widemargin import SVC, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(SVC().fit([[0], [1]], ["no", "yes"]), pathlib.Path(folder, "model.wm"))
    ...     load(pathlib.Path(folder, "model.wm")).predict([[0.9]]).tolist()
    ['yes']
    """
    if not records.is_model(model):
        model = records.last_step(model)
        advice = " Save its best_estimator_." * hasattr(model, "best_estimator_")
        raise TypeError(
            "Expected one of widemargin's models, alone or at the end of a Pipeline; got "
            f"{type(model).__module__}.{type(model).__name__}.{advice}"
        )
    check_is_fitted(getattr(model, "search", model))
    encoder = Encoder()
    written_by = {name: version(name) for name in ("widemargin", "scikit-learn")}
    document = {"format": FORMAT, "version": VERSION, "written_by": written_by}
    text = json.dumps(document | {"model": encoder.encode(model, "model")}, allow_nan=False)
    _check_size(len(text), sum(array.nbytes for array in encoder.arrays.values()), "The model")
    # It is written as a stream, since a path such as /dev/stdout cannot seek.
    with replacing(path) as file, zipfile.ZipFile(_stream(file), "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), text)
        for name, array in encoder.arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _stream(file: IO[bytes]) -> Any:
    return SimpleNamespace(write=file.write, flush=file.flush)


def load(path: Location) -> Any:
    """Read a model that ``save`` or ``widemargin fit`` wrote. It runs no code from the file.

    Raises
    ------
    ValueError
        If the file is cut short, damaged, too large, from a newer release, or not a model file.
    """
    with open(path, "rb") as file:
        if not file.seekable():
            raise ValueError(f"{path} is a pipe, and a model must be read from a file.")
        size, start = os.fstat(file.fileno()).st_size, file.read(64)
        _check_size(0, size, path)
        if not start.startswith(b"PK"):
            advice = " It is LIBSVM's, which svm-predict and libsvm.read_model read."
            raise ValueError(
                f"{path} is not a widemargin model file.{advice * start.startswith(b'svm_type')}"
            )
        try:
            with zipfile.ZipFile(file) as archive:
                return _model_in(archive, size, path)
        except _Refusal as refusal:
            raise ValueError(*refusal.args) from None
        except (*DAMAGE, *NONSENSE, OSError) as error:
            raise ValueError(
                f"{path} is cut short or damaged ({type(error).__name__}: {str(error)[:200]})."
            ) from error


def looks_like_a_model(path: Location) -> bool:
    """Its document comes first, so the name follows ZIP's first header. A pipe is left unread."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(64).startswith(DOCUMENT.encode(), 30)


class _Refusal(ValueError):
    """A reason that needs no more said."""


def _model_in(archive: zipfile.ZipFile, size: int, path: Location) -> Any:
    if DOCUMENT not in archive.namelist():
        raise _Refusal(f"{path} is not a widemargin model file.")
    unpacked = sum(member.file_size for member in archive.infolist())
    _check_size(archive.getinfo(DOCUMENT).file_size, unpacked, path)
    if unpacked > size:
        raise _Refusal(
            f"{path} unpacks to {unpacked:,} bytes, more than its own size. A model file is not "
            "compressed."
        )
    document = json.loads(archive.read(DOCUMENT))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _Refusal(f"{path} is not a widemargin model file.")
    if document["version"] > VERSION:
        raise _Refusal(
            f"{path} has the newer format {document['version']}, and this release reads up to "
            f"{VERSION}. Upgrade widemargin."
        )

    def array(name: str) -> Any:
        with archive.open(name) as member:
            content = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # reaching its end also checks its CRC
                raise ValueError(f"{name} is longer than its array")
            return content.astype(content.dtype.newbyteorder("="), copy=False)

    decoder, written_by = Decoder(array), document["written_by"]
    try:
        model = decoder.decode(document["model"])
    except (LookupError, TypeError, ValueError) as error:
        if _release(written_by["widemargin"]) <= _release(version("widemargin")):
            raise
        raise _Refusal(
            f"{path} has something that this release does not know, from the newer widemargin "
            f"{written_by['widemargin']}. Upgrade widemargin."
        ) from error
    if not records.is_model(model):
        raise ValueError("it holds no model")
    if isinstance(model, TableModel):
        table_models.check(model)
    theirs, ours = written_by["scikit-learn"], version("scikit-learn")
    if decoder.unsteady and _release(theirs)[:2] != _release(ours)[:2]:
        message = (
            f"{path} has the {min(decoder.unsteady)} of scikit-learn {theirs}, and this is {ours}."
        )
        warnings.warn(f"{message} Check its predictions.", stacklevel=3)
    return model


def _release(name: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", name)[:3]))


def _check_size(document: int, total: int, name: object) -> None:
    for size, limit, what in (
        (total, LARGEST_FILE, "in all"),
        (document, LARGEST_DOCUMENT, "of JSON"),
    ):
        if size > limit:
            raise _Refusal(
                f"{name} is too large: it has {size:,} bytes {what}, and the limit is {limit:,}."
            )
