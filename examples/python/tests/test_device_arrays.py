"""Buffers that Python owns, on the CPU or on the device that ISOTACH_DEVICE names."""
import ctypes
import os
from typing import Any

import isotach_example as example
import numpy as np
import pytest
import tvm_ffi

BACKEND = (os.environ.get("ISOTACH_DEVICE") or "cpu").partition(":")[0]
GRID = np.arange(35.0).reshape(5, 7) ** 2


class BeforeVersionOne:
    """Asks for a capsule as a consumer does that knows only the first form of DLPack."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, /, *, stream: None = None) -> Any:
        return self.array.__dlpack__(stream=stream, dl_device=(1, 0))


def address(capsule: object) -> int:
    """The first field of such a capsule's tensor."""
    contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    return ctypes.c_size_t.from_address(contents(capsule, b"dltensor")).value


def test_it_describes_itself() -> None:
    grid = example.to_device(GRID)
    assert (grid.shape, grid.ndim, grid.dtype, grid.device.partition(":")[0]) == ((5, 7), 2, "float64", BACKEND)
    assert repr(grid) == f"DeviceArray(shape=(5, 7), dtype='float64', device='{grid.device}')"
    assert grid.__dlpack_device__() == ({"cpu": 1, "cuda": 2, "opencl": 4, "hip": 10}[BACKEND], 0)


def test_it_stays_on_the_device_between_calls() -> None:
    u, out, expected = example.to_device(GRID), example.to_device(GRID, fortran=True), GRID.copy()
    for _ in range(5):
        example.diffuse(0.25, u, out)
        u, out = out, u
        around = expected[:-2, 1:-1] + expected[2:, 1:-1] + expected[1:-1, :-2] + expected[1:-1, 2:]
        expected[1:-1, 1:-1] = around / 4
    assert np.array_equal(u, expected)


@pytest.mark.parametrize("fortran", [False, True])
@pytest.mark.parametrize("grid", [GRID, GRID.T, GRID[::-2, 1:], GRID[:0]])
def test_numpy_reads_it_in_either_order(grid: Any, fortran: bool) -> None:
    array = example.to_device(grid, fortran=fortran)
    for read in np.asarray(array), np.from_dlpack(array, device="cpu"), np.from_dlpack(BeforeVersionOne(array)):
        assert read.shape == grid.shape and np.array_equal(read, grid)
        assert read.flags.f_contiguous if fortran else read.flags.c_contiguous
    assert np.asarray(array, np.float32).dtype == np.float32


def test_a_copy_has_its_own_memory() -> None:
    grid = example.to_device(GRID)
    for copy in np.array(grid), np.from_dlpack(grid, device="cpu", copy=True):
        copy[:] = -1.0
    assert np.array_equal(grid, GRID)


def test_an_export_outlives_it() -> None:
    export = np.asarray(example.to_device(GRID))
    others = [example.to_device(-GRID) for _ in range(4)]
    assert np.array_equal(export, GRID) and np.array_equal(others[0], -GRID)


class Prepared:
    """Gives one capsule to each consumer that asks."""

    def __init__(self, capsule: object) -> None:
        self.capsule = capsule

    def __dlpack__(self, /, **_: object) -> Any:
        return self.capsule


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_a_capsule_outlives_it_and_is_consumed_once(version: tuple[int, int] | None) -> None:
    prepared = Prepared(example.to_device(GRID).__dlpack__(max_version=version, dl_device=(1, 0)))
    first = np.from_dlpack(prepared)
    with pytest.raises(ValueError, match="incorrect name"):
        np.from_dlpack(prepared)
    del prepared
    other = example.to_device(-GRID)
    assert np.array_equal(first, GRID) and np.array_equal(other, -GRID)


def test_it_is_refused_as_a_numpy_array_would_be() -> None:
    grid = example.to_device(GRID)
    with pytest.raises(ValueError, match="overlaps"):
        example.diffuse(0.1, grid, grid)
    with pytest.raises(TypeError, match="array of uint32, and got a 2-dimensional array of float64"):
        example.escape_times(1, grid)


def test_its_memory_is_shared_where_it_has_an_address() -> None:
    grid = example.to_device(GRID)
    if BACKEND == "opencl":
        with pytest.raises(BufferError, match="numpy.asarray"):
            grid.__dlpack__()
        return
    first, second, copy = grid.__dlpack__(), grid.__dlpack__(), grid.__dlpack__(copy=True)
    assert 0 != address(first) == address(second) != address(copy)
    with pytest.raises(BufferError, match="cannot be shared"):
        grid.__dlpack__(dl_device=(2, 5))


def test_the_host_shares_its_memory_only_on_the_cpu() -> None:
    grid = example.to_device(GRID)
    if BACKEND != "cpu":
        with pytest.raises(BufferError, match="cannot be shared"):
            np.from_dlpack(grid, device="cpu", copy=False)
        return
    view, tensor = np.from_dlpack(grid), tvm_ffi.from_dlpack(grid)
    assert (tuple(tensor.shape), str(tensor.dtype), tensor.data_ptr()) == ((5, 7), "float64", view.ctypes.data)
    example.diffuse(0.0, np.ones((5, 7)), grid)
    assert view[2, 3] == np.from_dlpack(tensor)[2, 3] == 1.0
    view[2, 3], out = 9.0, np.zeros((5, 7))
    example.diffuse(0.0, grid, out)
    assert out[2, 3] == 9.0
    with pytest.raises(ValueError, match="overlaps"):
        example.diffuse(0.1, view[::-1], grid)
