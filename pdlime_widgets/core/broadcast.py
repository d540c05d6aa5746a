"""The model and the data, pickled once for all the tasks of a call and unpickled once a worker."""

import mmap
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from pdlime_widgets.core.errors import InputError

_MAPPED_BYTES = 2**16
_ALIGNMENT = 64
_CAN_DELETE_MAPPED_FILES = os.name != "nt"


def pack(contents: Any, keep_inside: Callable[[pickle.PickleBuffer], bool] | None = None) -> bytes:
    try:
        return cloudpickle.dumps(contents, protocol=5, buffer_callback=keep_inside)
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"The model or the data cannot be sent to workers ({type(error).__name__}: {error}). "
            'Pass n_jobs=1, or use threads: with joblib.parallel_config(backend="threading").'
        ) from error


class Broadcast:
    """Travels as bytes, so that workers can pass it on without pickling the model again."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._opened: list[Any] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Broadcast, (self._packed,)

    def open(self) -> Any:
        with self._lock:
            if not self._opened:
                self._opened.append(pickle.loads(self._packed))
        return self._opened[0]


class FileBroadcast(NamedTuple):
    """For workers on this machine: only the path travels.

    They share the arrays' memory, except on Windows, where each reads a copy.
    """

    path: Path

    def open(self) -> Any:
        return _read(self.path)


@contextmanager
def on_disk(contents: Any) -> Iterator[FileBroadcast]:
    arrays: list[memoryview] = []

    def keep_inside(buffer: pickle.PickleBuffer) -> bool:
        if (array := buffer.raw()).nbytes < _MAPPED_BYTES:
            return True
        arrays.append(array)
        return False

    packed = pack(contents, keep_inside)
    parent = None
    if chosen := os.environ.get("JOBLIB_TEMP_FOLDER"):
        parent = Path(chosen).expanduser().absolute()
        parent.mkdir(parents=True, exist_ok=True)
    # After an interrupt, a worker on Windows may still be reading the file.
    with tempfile.TemporaryDirectory(None, "pdlime-", parent, ignore_cleanup_errors=True) as folder:
        path = Path(folder, "broadcast")
        with path.open("wb") as file:
            pickle.dump((packed, [array.nbytes for array in arrays]), file)
            for array in arrays:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                file.write(array)
        yield FileBroadcast(path)


@lru_cache(maxsize=2)  # What a call shares, and the work of its current run.
def _read(path: Path) -> Any:
    with path.open("rb") as file:
        packed, sizes = pickle.load(file)
        end = file.tell()
        if _CAN_DELETE_MAPPED_FILES:
            # Copy on write: some compiled models refuse read-only arrays.
            contents = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        else:  # An idle worker keeps what it has read, and would keep the file on the disk too.
            contents = memoryview(bytearray(path.stat().st_size))
            file.seek(0)
            file.readinto(contents)
    arrays = []
    for size in sizes:
        start = end + -end % _ALIGNMENT
        end = start + size
        arrays.append(contents[start:end])
    return pickle.loads(packed, buffers=arrays)
