"""Cells x genes matrices as runs of rows: from memory, or from an HDF5 file that is never held whole."""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from deconvdb.arrays import Floats, Index
from deconvdb.data.cells import Blocks, row_blocks
from deconvdb.errors import InputError


def in_memory(matrix: Any) -> Blocks:
    """The blocks of a dense or sparse matrix, which is left as it is."""
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
        return _Slices(matrix, row_blocks(matrix.indptr))
    return _Slices(matrix, _dense_blocks(matrix.shape))


def _dense_blocks(shape: tuple[int, ...]) -> list[slice]:
    return row_blocks(np.arange(shape[0] + 1) * shape[1])


def _compressed(values: Any) -> sparse.csr_array:
    """A block in a type that SciPy computes with, which half precision and booleans are not."""
    return sparse.csr_array(values.astype(np.float32) if values.dtype in (np.float16, np.bool_) else values)


@dataclass(frozen=True, eq=False)
class _Slices:
    matrix: Any
    rows: list[slice]

    def __iter__(self) -> Iterator[sparse.csr_array]:
        return (_compressed(self.matrix[rows]) for rows in self.rows)


@dataclass(frozen=True, eq=False)
class Converted:
    """Blocks whose values go through `undo`, and whose genes are summed by `merge`."""

    blocks: Blocks
    undo: Callable[[Floats], Floats] | None
    merge: sparse.csr_array | None

    def __iter__(self) -> Iterator[sparse.csr_array]:
        for block in self.blocks:
            if self.undo is not None and self.undo(np.zeros(1)).any():
                block = sparse.csr_array(self.undo(block.toarray().astype(np.float64)))
            elif self.undo is not None:
                values = self.undo(block.data.astype(np.float64))
                block = sparse.csr_array((values, block.indices, block.indptr), shape=block.shape)
            yield block if self.merge is None else block @ self.merge


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(eq=False)
class _OnDisk:
    """The matrix under `key` of an HDF5 file. The file is opened for each pass, so this can go to a worker."""

    path: Path
    key: str
    shape: tuple[int, int]
    stamp: tuple[int, int] = field(init=False)

    def __post_init__(self) -> None:
        self.path = self.path.absolute()
        self.stamp = _stamp(self.path)

    @contextmanager
    def _stored(self) -> Iterator[Any]:
        import h5py

        try:
            with h5py.File(self.path, "r") as file:
                self._check_unchanged()
                yield file[self.key]
                self._check_unchanged()
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error}.") from error

    def _check_unchanged(self) -> None:
        if _stamp(self.path) != self.stamp:
            raise InputError(f"{self.path} changed while it was in use. Run again.")

    def _compressed_runs(self, width: int) -> Iterator[sparse.csr_array]:
        """Runs along the compressed axis: rows of a CSR matrix, columns of a CSC one."""
        with self._stored() as stored:
            starts = stored["indptr"][:].astype(np.int64)
            for run in row_blocks(starts):
                first, last = starts[run.start], starts[run.stop]
                values, indices = stored["data"][first:last], stored["indices"][first:last]
                pointers = starts[run.start : run.stop + 1] - first
                # SciPy's kernels trust these, and would read outside the arrays.
                inside = not len(indices) or (indices.min() >= 0 and indices.max() < width)
                if not inside or (np.diff(pointers) < 0).any() or not len(values) == len(indices) == pointers[-1]:
                    raise InputError(f"{self.path} is damaged: the indices of {self.key} do not fit its shape.")
                parts = values, indices.astype(np.int32, copy=False), pointers.astype(np.int32)
                yield _compressed(sparse.csr_array(parts, shape=(len(pointers) - 1, width)))


class DenseOnDisk(_OnDisk):
    def __iter__(self) -> Iterator[sparse.csr_array]:
        with self._stored() as stored:
            yield from _Slices(stored, _dense_blocks(self.shape))


class RowsOnDisk(_OnDisk):
    def __iter__(self) -> Iterator[sparse.csr_array]:
        return self._compressed_runs(self.shape[1])


@dataclass(frozen=True)
class _Spilled:
    """A one-dimensional array in a temporary file."""

    file: IO[bytes]
    offset: int
    dtype: np.dtype

    @classmethod
    def of(cls, file: IO[bytes], values: np.ndarray) -> "_Spilled":
        offset = file.tell()
        file.write(values.data)
        return cls(file, offset, values.dtype)

    def read(self, start: int, stop: int) -> np.ndarray:
        if start == stop:
            return np.empty(0, self.dtype)
        offset = self.offset + int(start) * self.dtype.itemsize
        return np.array(np.memmap(self.file, self.dtype, "r", offset, int(stop - start)))


class ColumnsOnDisk(_OnDisk):
    """A CSC matrix. Each process rewrites it once by rows, in a temporary file that goes with the process."""

    def __iter__(self) -> Iterator[sparse.csr_array]:
        strips, row_starts = self._by_rows
        for rows in row_blocks(row_starts):
            parts = []
            for values, indices, pointers, width in strips:
                starts = pointers.read(rows.start, rows.stop + 1)
                stored = values.read(starts[0], starts[-1]), indices.read(starts[0], starts[-1]), starts - starts[0]
                parts.append(sparse.csr_array(stored, shape=(len(starts) - 1, width)))
            yield sparse.hstack(parts, format="csr")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_by_rows"}

    @cached_property
    def _by_rows(self) -> tuple[list[tuple[_Spilled, _Spilled, _Spilled, int]], Index]:
        """Each strip of columns as a CSR matrix on disk, and the index pointer of the whole."""
        strips, row_starts = [], np.zeros(self.shape[0] + 1, dtype=np.intp)
        file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with this object
        weakref.finalize(self, file.close)
        try:
            for columns in self._compressed_runs(self.shape[0]):
                strip = columns.T.tocsr()
                values, indices, pointers = (_Spilled.of(file, a) for a in (strip.data, strip.indices, strip.indptr))
                strips.append((values, indices, pointers, strip.shape[1]))
                row_starts += strip.indptr
            file.flush()
        except OSError as error:
            raise InputError(
                f"{self.path} is stored by columns and needs a temporary copy by rows, which failed: {error}. "
                "Set TMPDIR to a folder with room, or save the matrix as CSR."
            ) from error
        return strips, row_starts
