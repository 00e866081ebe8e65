"""A long series of arrays in one compressed file, written and read a few at a time, without pickle."""

import gzip
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

CHUNK_FRAMES = 500


def write_chunk(file: IO[bytes], arrays: Iterable[NDArray[Any]]) -> None:
    listed = list(arrays)
    with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=1) as stream:
        for array in (np.array(len(listed)), *listed):
            np.lib.format.write_array(stream, array, allow_pickle=False)


def read_chunks(file: IO[bytes]) -> Iterator[list[NDArray[Any]]]:
    file.seek(0)
    with gzip.GzipFile(fileobj=file, mode="rb") as stream:
        while stream.peek(1):
            count = int(np.lib.format.read_array(stream))
            yield [np.lib.format.read_array(stream) for _ in range(count)]
