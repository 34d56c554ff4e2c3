"""NumPy arrays as arguments: each one works in place, or is refused with the reason."""
import array
import ctypes
import itertools
import sys
from collections.abc import Callable
from typing import Any

import isotach_example as example
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Array = NDArray[Any]

# Each takes 20 by 30 elements from an array of 64 by 64.
VIEWS: dict[str, Callable[[Array], Array]] = {
    "dense": lambda base: base.reshape(-1)[:600].reshape(20, 30),
    "fortran": lambda base: base.reshape(-1)[:600].reshape(30, 20).T,
    "box": lambda base: base[3:23, 5:35],
    "stepped": lambda base: base[:60:3, :60:2],
    "reversed": lambda base: base[19::-1, 29::-1],
    "transposed and reversed": lambda base: base.T[40:0:-2, 1:31],
    "interwoven": lambda base: as_strided(base, (20, 30), (8 * 31, 8 * 20)),
}


def noise(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape)


def diffused(u: Array) -> Array:
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    interior: Array = u[1:-1, 1:-1] + 0.1 * (around - 4.0 * u[1:-1, 1:-1])
    return interior


@pytest.mark.parametrize(("source", "target"), list(itertools.product(VIEWS, VIEWS)))
def test_any_strides_give_numpys_bits_and_touch_nothing_else(source: str, target: str) -> None:
    u, out, expected = VIEWS[source](noise(64, 64)), np.ones((64, 64)), np.ones((64, 64))
    example.diffuse(0.1, u, VIEWS[target](out))
    VIEWS[target](expected)[1:-1, 1:-1] = diffused(u)
    assert np.array_equal(out, expected)


def test_a_time_loop_gives_numpys_bits() -> None:
    u, expected = noise(9, 12).T, noise(9, 12).T
    example.evolve(0.1, 203, u)
    for _ in range(203):
        expected[1:-1, 1:-1] = diffused(expected)
    assert np.array_equal(u, expected)


def test_an_input_may_be_broadcast_and_read_only() -> None:
    u, out = np.broadcast_to(noise(30), (20, 30)), np.zeros((20, 30))
    example.diffuse(0.1, u, out)
    assert np.array_equal(out[1:-1, 1:-1], diffused(u))


def test_arrays_may_be_empty_or_too_small_to_have_an_interior() -> None:
    empty = np.frombuffer(bytearray(9), np.float64, count=0, offset=1)
    example.axpy(1.0, empty, empty)
    for shape in [(0, 0), (0, 5), (1, 1), (2, 7)]:
        out = np.zeros(shape)
        example.diffuse(0.1, np.ones(shape), out)
        assert not out.any()


def test_other_objects_with_the_buffer_protocol_work() -> None:
    y = array.array("d", [1.0, 2.0])
    example.axpy(2.0, memoryview(array.array("d", [3.0, 4.0]))[::-1], y)
    assert list(y) == [9.0, 8.0]
    from_c: Any = (ctypes.c_double * 2)(1.0, 2.0)
    example.axpy(1.0, y, from_c)
    assert list(from_c) == [10.0, 10.0]


def test_indices_may_be_reversed_and_reach_far_into_a_broadcast_input() -> None:
    values, indices = noise(1000), np.random.default_rng(1).integers(0, 1000, 500)
    assert np.array_equal(example.take(values[::-1], indices[::-1]), values[::-1][indices[::-1]])
    assert np.array_equal(example.take(np.broadcast_to(3.0, 1 << 40), indices << 30), np.full(500, 3.0))


def test_any_byte_but_zero_is_true() -> None:
    scores, raw = noise(256), np.arange(256, dtype=np.uint8)
    expected = np.logaddexp(0.0, np.where(raw != 0, -scores, scores)).sum()
    assert example.log_loss(scores, raw.view(bool)) == example.log_loss(scores, raw != 0) == pytest.approx(expected, 1e-13)


def test_complex_numbers_go_in_and_bools_come_out() -> None:
    z = noise(100, 2).view(complex)[::-1, 0]
    mask = np.from_dlpack(example.outside(z, 1.0))
    assert mask.dtype == bool and np.array_equal(mask.view(np.uint8), abs(z) > 1.0)


@pytest.mark.parametrize(
    ("x", "error", "words"),
    [
        ([1.0] * 4, TypeError, "cannot use this <class 'list'>"),
        (np.array(1.0), TypeError, "expected a 1-dimensional array of float64, and got a single value"),
        (np.float64(1.0), TypeError, "got a single value"),
        (np.zeros(4, np.float32), TypeError, "got a 1-dimensional array of float32; convert it"),
        (np.zeros(4, np.int64), TypeError, "array of int64"),
        (np.zeros(4, object), TypeError, "array of the format `O`"),
        (np.zeros(4, "datetime64[s]"), TypeError, "cannot use this"),
        (np.zeros((4, 1)), TypeError, "got a 2-dimensional array of float64; reshape it"),
        (np.ma.masked_array(np.ones(4), [False, True, False, False]), TypeError, "masked array"),
        (np.zeros(4, np.dtype(float).newbyteorder()), ValueError, "not in this machine's order"),
        (np.frombuffer(bytes(40), float, count=4, offset=1), ValueError, "not aligned to 8 bytes"),
        (np.zeros(4, "f8,i4")["f0"], ValueError, r"strides \[12\], which are not multiples"),
        (np.zeros(5), ValueError, r"one shape, and have \[5\] and \[4\]"),
    ],
)
def test_an_array_that_cannot_be_used_in_place_is_refused(x: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        example.axpy(1.0, x, np.zeros(4))


def test_a_read_only_output_is_refused_by_name() -> None:
    with pytest.raises(ValueError, match="read-only") as refusal:
        example.axpy(1.0, np.ones(4), np.frombuffer(bytes(32)))
    assert "'y'" in refusal.value.__notes__[0]


@pytest.mark.parametrize("strides", [(0, 8), (32, 0), (8, 8), (24, 8), (-16, 8)])
def test_an_output_that_overlaps_itself_is_refused(strides: tuple[int, int]) -> None:
    with pytest.raises(ValueError, match="overlaps itself"):
        example.diffuse(0.1, np.ones((4, 4)), as_strided(np.zeros(64)[32:], (4, 4), strides))


def test_an_output_is_refused_exactly_if_it_shares_memory_with_an_input() -> None:
    base = np.zeros(60)
    parts = [base[start::step][:8] for start in range(24, 33) for step in (-3, -1, 1, 2, 3)]
    for x, y in itertools.product(parts, parts):
        if np.shares_memory(x, y):
            with pytest.raises(ValueError, match="overlaps another argument"):
                example.axpy(1.0, x, y)
        else:
            example.axpy(1.0, x, y)


def test_an_overlap_is_found_whichever_objects_own_the_memory() -> None:
    memory = bytearray(64)
    with pytest.raises(ValueError, match="overlaps"):
        example.axpy(1.0, np.frombuffer(memoryview(memory)[:32]), np.frombuffer(memoryview(memory)[24:56]))


def test_inputs_may_overlap_each_other() -> None:
    indices = np.array([1, 0])
    assert np.array_equal(np.from_dlpack(example.take(indices.view(float), indices)).view(np.int64), [0, 1])


def test_a_failed_item_raises_and_leaves_the_next_call_alone() -> None:
    values = noise(5)
    with pytest.raises(IndexError, match="kernel `take`.* item 2: index 5 is out of range"):
        example.take(values, np.array([0, 1, 5, -1]))
    assert np.array_equal(example.take(values, np.array([4, 0])), values[[4, 0]])


def test_memory_that_is_not_there_raises() -> None:
    with pytest.raises(MemoryError):
        example.to_device(np.broadcast_to(0.0, (1 << 25, 1 << 25)))


def test_a_call_keeps_no_hold_on_its_arrays() -> None:
    x, y = np.ones(4), np.ones(4)
    before = sys.getrefcount(x), sys.getrefcount(y)
    example.axpy(1.0, x, y)
    with pytest.raises(ValueError):
        example.axpy(1.0, x, x)
    example.axpy(1.0, y, x)
    after = sys.getrefcount(x), sys.getrefcount(y)
    assert after == before
