"""Opening users' files, and replacing them whole or not at all."""

import bz2
import gzip
import io
import lzma
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

Location: TypeAlias = str | os.PathLike[str]

LONGEST_QUOTE = 60
WORKBOOKS, PARQUET = (".xlsx", ".xlsm", ".xls", ".ods"), (".parquet", ".pq")
STREAMS = "/dev/stdout", "/dev/stderr", "/dev/fd/"  # the shell may have sent them to a file
DAMAGE = EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error


def quoted(text: object) -> str:
    """The user's text for a message: short, on one line, with nothing for a terminal to obey."""
    text = str(text)
    return repr(text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 3] + "...")


def _only_member(path: Location, mode: str) -> IO[bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            names = [name for name in names if not name.endswith("/")]
            if len(names) == 1:
                return archive.open(names[0])
    except (OSError, RuntimeError, UnicodeError) as error:  # a password, a rare method, or damage
        if getattr(error, "filename", None):
            raise
        raise ValueError(f"{path} cannot be unpacked: {error}.") from None
    raise ValueError(f"{path} holds {len(names)} files. Unpack the one that you want.")


_UNPACKERS: dict[str, Callable[..., Any]] = {
    ".bz2": bz2.open,
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def plain_name(path: Location) -> Path:
    """The file's name without its folder, or the suffix of its compression."""
    named = Path(path)
    return Path(named.stem if named.suffix.lower() in _UNPACKERS else named.name)


@contextmanager
def reading(path: Location) -> Iterator[IO[bytes]]:
    """Unpacked, if its suffix says that it is compressed."""
    try:
        with _UNPACKERS.get(Path(path).suffix.lower(), open)(path, "rb") as file:
            yield file
    except (*DAMAGE, OSError) as error:
        if getattr(error, "errno", None):  # the system's own, where gzip and bz2 give none
            raise
        raise ValueError(f"{path} is damaged, or not what its name says: {error}.") from None


@contextmanager
def reading_text(
    path: Location, encoding: str = "utf-8", advice: str = "Save it as UTF-8."
) -> Iterator[IO[str]]:
    """Every kind of line end arrives as one, and a byte-order mark does not arrive."""
    with reading(path) as file:
        try:
            yield io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding)
        except UnicodeError:
            raise ValueError(f"{path} is not text in the encoding {encoding}. {advice}") from None


def check_writable(path: Location) -> None:
    """Before long work, so that a wrong path does not waste it."""
    place = Path(path) if os.path.exists(path) else Path(path).resolve().parent
    if not place.exists():
        raise ValueError(f"{path} cannot be written: its folder does not exist.")
    if not os.access(place, os.W_OK):
        raise ValueError(f"{path} cannot be written: permission is denied.")


@contextmanager
def writing(path: Location) -> Iterator[IO[bytes]]:
    """As `replacing`, but compressed if its suffix says so."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as file, ExitStack() as packing:
        packed: Any = file
        if suffix == ".zip":
            archive = packing.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
            packed = packing.enter_context(archive.open(Path(path).stem, "w", force_zip64=True))
        elif suffix == ".gz":  # it would record the draft's name
            packed = packing.enter_context(gzip.GzipFile(Path(path).name, "wb", fileobj=file))
        elif suffix in _UNPACKERS:
            packed = packing.enter_context(_UNPACKERS[suffix](file, "wb"))
        yield packed


@contextmanager
def replacing(path: Location) -> Iterator[IO[bytes]]:
    """A file that takes the path's place only if the block ends well."""
    is_special = os.path.exists(path) and not os.path.isfile(path)  # such as /dev/null or a pipe
    if is_special or os.fspath(path).startswith(STREAMS):
        with open(path, "ab") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".widemargin-{secrets.token_hex(6)}")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
