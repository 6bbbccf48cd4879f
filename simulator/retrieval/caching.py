"""Indexes on disk, each known by its retriever and by the content of its texts."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def index_folder(cache: Path, retriever: str, texts: Iterable[str]) -> Path:
    """`retriever` spells out all that the index depends on, apart from the texts."""
    digest = hashlib.sha256(f"{retriever}\n".encode())
    for text in texts:
        digest.update(f"{len(text)}:{text}".encode(errors="backslashreplace"))
    return cache / digest.hexdigest()[:32]


def cached(
    folder: Path,
    build: Callable[[], T],
    save: Callable[[T, Path], None],
    load: Callable[[Path], T],
    note: Callable[[str], None],
) -> T:
    """The folder appears only once it is whole. One that was damaged since is built again."""
    if folder.is_dir():
        try:
            return load(folder)
        except (OSError, ValueError, KeyError, TypeError, EOFError):
            shutil.rmtree(folder, ignore_errors=True)
    built = build()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
            partial = Path(scratch, "index")
            partial.mkdir()
            save(built, partial)
            partial.replace(folder)
    except OSError as error:
        if not folder.is_dir():  # else another process finished first
            note(
                f"The index could not be kept in {folder.parent} ({error.strerror}), and is built each time."
            )
    return built
