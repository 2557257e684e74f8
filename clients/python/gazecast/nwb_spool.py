"""Long tables that wait in the temporary folder, since an hour has millions of samples and objects."""

import tempfile
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Indices = NDArray[np.intp]

#: So many rows are held, or worked on, at a time.
BLOCK_ROWS = 1 << 16


def blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, rows, BLOCK_ROWS))


def on_disk(shape: tuple[int, ...], dtype: Any = float) -> NDArray[Any]:
    """An array of zeros, whose file goes when the array does."""
    if 0 in shape:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        # Writing takes the room now, so that a full disk is an error here and not a crash later.
        row = bytes(int(np.prod(shape[1:])) * np.dtype(dtype).itemsize)
        for block in blocks(shape[0]):
            file.write(row * len(range(shape[0])[block]))
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r+", shape=shape))


def gathered(values: NDArray[Any], order: Indices) -> NDArray[Any]:
    """`values[order]`, on the disk."""
    result = on_disk((len(order), *values.shape[1:]), values.dtype)
    for block in blocks(len(order)):
        result[block] = values[order[block]]
    return result


class Spool:
    """Rows of numbers. Text is kept as a `code`."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.rows = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._waiting = array("d")
        self._codes: dict[Any, int] = {}

    def code(self, label: Any) -> int:
        return self._codes.setdefault(label, len(self._codes))

    def labels(self) -> list[Any]:
        """By code."""
        return list(self._codes)

    def add(self, row: Sequence[float]) -> None:
        # The row is made whole first, so that a damaged message cannot put the columns out of step.
        self._waiting += array("d", row)
        self.rows += 1
        if self.rows % BLOCK_ROWS == 0:
            self._put_away()

    def _put_away(self) -> None:
        self._file.write(self._waiting)
        self._waiting = array("d")

    def finish(self) -> dict[str, Numbers]:
        """The columns, which are read from the disk as they are used."""
        with self._file:
            self._put_away()
            self._file.flush()
            shape = (self.rows, len(self.names))
            table = np.asarray(np.memmap(self._file, float, "r", shape=shape)) if self.rows else np.zeros(shape)
        return {name: table[:, index] for index, name in enumerate(self.names)}

    def close(self) -> None:
        self._file.close()
