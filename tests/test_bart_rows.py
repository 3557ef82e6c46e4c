"""The passes over the rows, 32 at a time, against NumPy."""

import numpy as np
import pytest
from numba import njit

from hte_utils.bart import rows
from hte_utils.bart.grid import MAX_CUTS, Grid, choose_cuts
from hte_utils.bart.lanes import WIDTH, aligned, padded

sum_in_leaf, add_to_leaf = njit(rows.sum_in_leaf), njit(rows.add_to_leaf)
split_rows, copy_rows, dot = njit(rows.split_rows), njit(rows.copy_rows), njit(rows.dot)


@pytest.fixture(params=[WIDTH, 3 * WIDTH, 101 * WIDTH])
def data(request):
    """Values, and leaf numbers on both sides of 128, where a signed byte would go wrong."""
    rng = np.random.default_rng(0)
    leaf_of = rng.choice(np.array([0, 2, 127, 128, 255], np.uint8), request.param)
    return rng.normal(size=request.param).astype(np.float32), leaf_of


@pytest.mark.parametrize("leaf", [2, 3, 255])
@pytest.mark.parametrize("start", [0, WIDTH])
def test_sum_in_leaf(data, leaf, start):
    values, leaf_of = data
    inside = values[start:][leaf_of[start:] == leaf]
    count, total = sum_in_leaf(values, leaf_of, leaf, start, values.size)
    assert count == inside.size
    assert total == pytest.approx(inside.sum(dtype=float), abs=1e-4)


def test_weigh_in_leaf_and_a_weighted_dot(data):
    values, leaf_of = data
    weight, inside = np.abs(values[::-1]), leaf_of == 128
    found = njit(rows.weigh_in_leaf)(values, weight, leaf_of, 128, 0, values.size)
    assert found == pytest.approx((weight[inside].sum(), weight[inside] @ values[inside]), abs=1e-3)
    assert dot(values, values, 0, values.size, weight) == pytest.approx(weight @ values**2, 1e-5)


def test_add_to_leaf(data):
    values, leaf_of = data
    expected = values + np.where(leaf_of == 128, 0.5, -2).astype(np.float32)
    add_to_leaf(values, leaf_of, 128, 0.5, -2.0)
    assert np.array_equal(values, expected)


@pytest.mark.parametrize(("node", "cut"), [(2, 0), (127, 50), (127, 99)])
def test_split_rows_and_copy_them(data, node, cut):
    leaf_of = data[1]
    bins = np.resize(np.arange(MAX_CUTS + 1, dtype=np.uint8), leaf_of.size)
    expected, copy = np.where(leaf_of == node, 2 * node + (bins > cut), leaf_of), 0 * leaf_of
    split_rows(leaf_of, bins, node, cut, leaf_of)
    copy_rows(leaf_of, copy)
    assert np.array_equal(copy, expected)


def test_dot_stays_accurate_over_a_million_rows():
    values = np.random.default_rng(0).normal(1, 0.1, 2**20 + WIDTH).astype(np.float32)
    expected = np.sum(values[WIDTH:].astype(float) ** 2)
    assert dot(values, values, WIDTH, values.size) == pytest.approx(expected, rel=1e-6)


def test_arrays_are_padded_and_aligned():
    assert [padded(n) for n in (0, 1, WIDTH, WIDTH + 1)] == [0, WIDTH, WIDTH, 2 * WIDTH]
    assert all(aligned((3, n), np.float32).ctypes.data % 64 == 0 for n in range(1, 20))


def test_few_values_are_cut_midway_and_new_ones_find_their_bin():
    grid = Grid.over([np.array([0.0, 1, 1, 5]), np.full(4, 7.0)])
    assert grid.points[0].tolist() == [0.5, 3]
    assert grid.cuts.tolist() == [2, 0]
    assert grid.bins([np.array([-9, 0.5, 0.6, 99]), np.zeros(4)])[0, :4].tolist() == [0, 0, 1, 2]


def test_a_skewed_column_gets_cuts_in_its_bulk_and_in_its_tail():
    values = np.random.default_rng(0).lognormal(0, 2, 10_000)
    cuts = choose_cuts(values)
    assert cuts.size <= MAX_CUTS
    assert (cuts < np.median(values)).sum() >= 20
    assert (cuts > np.quantile(values, 0.99)).sum() >= 10
