"""Makes NWB's tables out of arrays, compressed."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from hdmf.backends.hdf5 import H5DataIO
from hdmf.common import DynamicTable, ElementIdentifiers, VectorData
from numpy.typing import NDArray
from pynwb.epoch import TimeIntervals

#: By name, each column's description and values.
Columns = Mapping[str, tuple[str, Any]]

#: About this many values are compressed together. Fewer than `LEAST_COMPRESSED` are not worth a chunk's index.
CHUNK_VALUES = 1 << 17
LEAST_COMPRESSED = 512


def compressed(values: NDArray[Any]) -> Any:
    """With gzip, which every reader of HDF5 has. HDF5 cannot compress text."""
    if values.size < LEAST_COMPRESSED or values.dtype == object:
        return values
    rows = min(len(values), max(1, CHUNK_VALUES // values[0].size))
    return H5DataIO(values, compression="gzip", compression_opts=4, shuffle=True, chunks=(rows, *values.shape[1:]))


def texts(values: Iterable[Any]) -> NDArray[np.object_]:
    """A missing value is empty. HDF5's text cannot hold a NUL."""
    cleaned = ["" if value is None or value != value else str(value).replace("\0", "\ufffd") for value in values]
    return np.array(cleaned, object)


def table(name: str, description: str, columns: Columns, *others: VectorData, kind: Any = DynamicTable) -> Any:
    """`others` are columns of NWB's special types, and come first."""
    vectors = [
        VectorData(name=column, description=meaning, data=compressed(np.asarray(values)))
        for column, (meaning, values) in columns.items()
    ]
    rows = len(vectors[0])
    ids = ElementIdentifiers(name="id", data=compressed(np.arange(rows)))
    return kind(name=name, description=description, id=ids, columns=[*others, *vectors])


def intervals(name: str, description: str, columns: Columns) -> Any:
    """In order of `start_time`. None if there are no rows, since NWB wants no empty table."""
    order = np.argsort(columns["start_time"][1], kind="stable")
    if not len(order):
        return None
    in_order = {column: (meaning, np.asarray(values)[order]) for column, (meaning, values) in columns.items()}
    return table(name, description, in_order, kind=TimeIntervals)
