"""Writing files so that nothing is lost."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tosa_verify.errors import InputError

# An existing file of these kinds is someone's work, even where it is not named as an input.
_SOURCE_SUFFIXES = (".mlir", ".mlirbc", ".py", ".tflite", ".tosa")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure of the file system into an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def check_folder(folder: Path) -> None:
    """Raises unless `folder` takes new files, or can be made."""
    with writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"cannot write to {folder}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"cannot write to {folder}: permission denied")


def _is_stream(path: Path) -> bool:
    """A pipe, or a device such as /dev/null, which is written to and never replaced."""
    return path.exists() and not path.is_file()


def check_destinations(
    files: Sequence[Path], inputs: Iterable[str | Path] = (), folders: Sequence[Path] = ()
) -> None:
    """Raises unless each of `files` can be written without harm to `inputs`, to `folders` or to the others."""
    sources = [source for source in inputs if os.path.isfile(source)]
    taken = {os.path.realpath(folder) for folder in folders}
    for path in files:
        with writing(path):
            if path.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
            if _is_stream(path):
                continue
            real = os.path.realpath(path)
            if path.exists():
                if any(path.samefile(source) for source in sources):
                    raise InputError(f"{path} is an input, and is not overwritten")
                if real.endswith(_SOURCE_SUFFIXES):
                    raise InputError(f"{path} is a source file, and is not overwritten")
                if not os.access(path, os.W_OK):
                    raise InputError(f"cannot write {path}: permission denied")
            if real in taken:
                raise InputError(f"{path} is given for two outputs")
            taken.add(real)
            check_folder(Path(real).parent)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` at the end of the block, whole or not at all."""
    with writing(path):
        if _is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        real = Path(os.path.realpath(path))
        real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            with draft.open("xb") as stream:
                yield stream
            if real.exists():
                draft.chmod(stat.S_IMODE(real.stat().st_mode))
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())
