"""Points on a device. They are dense there, whatever they were here."""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin.kernels.definitions import Kernel
from widemargin.kernels.dense.points import centre_for
from widemargin.kernels.matrices import Matrix, some_rows
from widemargin.kernels.sparse.points import frame_for
from widemargin.runtime.arrays import Array, Floats, Indices
from widemargin.runtime.columns import within
from widemargin.runtime.device import Device

BYTES_EACH = 36  # for a number: as given, in both precisions, and in the rows of products
UPLOAD = 1 << 23  # numbers at once


class DevicePoints:
    """The points X[index], in these `columns` of X, seen from `origin`.

    What a point has in the other columns, where the kernel's other argument has nothing, is kept
    as its `rest`: a squared norm.
    """

    def __init__(
        self, X: Matrix, index: Indices, columns: Indices | None, origin: Floats, device: Device
    ) -> None:
        xp, count, self.features = device.xp, len(index), len(origin)
        self.device, self._columns, self._origin = device, columns, origin
        if (needed := BYTES_EACH * count * self.features) > device.bytes:
            raise MemoryError(
                f"{count:,} dense rows of {self.features:,} features need {needed / 1e9:.3g} GB on "
                f"device={device.name!r}, which has {device.bytes / 1e9:.3g}. Set device='cpu'."
            )
        self.given = xp.empty((count, self.features), dtype=xp.float64, device=device.place)
        self.origin, rest = device.put(origin), np.zeros(count)
        order, step = index.argsort(kind="stable"), 1 + UPLOAD // (self.features + 1)
        for first in range(0, count, step):  # in X's own order, runs of rows need no copying here
            places = order[first : first + step]
            rows, rest[places] = self._dense(some_rows(X, index[places]))
            self.given[device.put(places)] = device.put(rows)
        centred = self.given - self.origin
        centred *= centred
        self.rest: Array = device.put(rest)
        self.squared_norms: Floats = device.get(xp.sum(centred, axis=1) + self.rest)

    @property
    def centre(self) -> Any:
        """As `Points` or `SparsePoints` would give it."""
        return self._origin if self._columns is None else (self._columns, self._origin)

    def alike(self, X: Matrix, rows: Indices) -> "DevicePoints":
        """Other points, seen in the same way."""
        return DevicePoints(X, rows, self._columns, self._origin, self.device)

    def _dense(self, rows: Matrix) -> tuple[Floats, Floats | float]:
        if self._columns is None:
            return rows if isinstance(rows, np.ndarray) else rows.toarray(), 0.0
        given = sparse.csr_array(rows)
        others = given.copy()
        others.data = np.where(np.isin(given.indices, self._columns), 0.0, given.data**2)
        return within(given, self._columns).toarray(), others.sum(axis=1)


def device_points(kernel: Kernel, X: Matrix, index: Indices, device: Device) -> DevicePoints:
    """Of sparse rows, only the columns that some row uses are kept."""
    if isinstance(X, np.ndarray):
        return DevicePoints(X, index, None, centre_for(kernel, X, index), device)
    frame, columns = frame_for(kernel, X, index), np.union1d(X.indices, [0])
    origin = np.zeros(len(columns))
    origin[columns.searchsorted(frame.features[: len(frame.centre)])] = frame.centre
    return DevicePoints(X, index, columns, origin, device)
