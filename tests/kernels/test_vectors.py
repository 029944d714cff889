"""The SIMD loops and the LAPACK bindings, compiled, against NumPy."""

import numba
import numpy as np
import pytest

from regauge._kernels.native import lapack, sums, vectors
from regauge._kernels.native.pipeline import EntryCompiler


@numba.njit
def logs_and_exponentials(logs, exponentials):
    vectors.take_logs(logs)
    vectors.exponentiate(exponentials, 1.0, exponentials)


def test_log_and_exp_over_the_whole_range_of_floats():
    powers = np.linspace(-708, 708, 40_000)
    edges = np.sqrt(2) * (1 + np.finfo(float).eps * np.arange(-4, 4))
    values = np.r_[
        np.exp(powers),
        np.linspace(0.5, 2, 4000),
        edges,
        edges / 2,
        1 + np.r_[0, 1e-15, 1e-9, -1e-9],
    ]
    logs, exponentials = values.copy(), np.r_[powers, -np.inf, -1e3, 1e3, np.inf]
    logs_and_exponentials(logs, exponentials)
    np.testing.assert_allclose(logs, np.log(values), rtol=4e-14)
    np.testing.assert_allclose(
        exponentials, np.exp(np.r_[powers, -708, -708, 708, 708]), rtol=5e-16
    )


@numba.njit(pipeline_class=EntryCompiler)
def products(weights, rows, k, m, n, combined, inner):
    lapack.combine_rows(weights, k, rows, m, n, combined)
    lapack.inner_products(weights, k, rows, m, n, inner)


def test_products_keep_to_the_corners_of_their_matrices():
    rng, (k, m, n) = np.random.default_rng(0), (2, 3, 5)
    weights, rows = rng.normal(size=(4, 6)), rng.normal(size=(7, 8))
    got, expected = np.ones((2, 2, 3, 9))
    expected[0, :k, :n] = weights[:k, :m] @ rows[:m, :n]
    expected[1, :k, :m] = weights[:k, :n] @ rows[:m, :n].T
    products(weights, rows, k, m, n, *got)
    np.testing.assert_allclose(got, expected, atol=1e-14)


@numba.njit(pipeline_class=EntryCompiler)
def eigen(matrix, n, values, floats, integers):
    lapack.eigen(matrix, n, values, floats, integers)


@pytest.mark.parametrize("n", [1, 2, 7, 70])
def test_eigen_reads_the_lower_triangle_of_the_corner(n):
    before = np.random.default_rng(n).normal(size=(n + 3, n + 3))
    matrix, values, (floats, integers) = before.copy(), np.empty(n), lapack.eigen_work(n)
    eigen(matrix, n, values, np.empty(floats), np.empty(integers, np.int32))
    rows, lower = matrix[:n, :n], np.tril(before[:n, :n])
    np.testing.assert_allclose(values, np.linalg.eigvalsh(lower), atol=1e-12)
    np.testing.assert_allclose(np.tril(rows.T * values @ rows), lower, atol=1e-12)
    matrix[:n, :n] = before[:n, :n]
    assert np.array_equal(matrix, before)


@numba.njit(pipeline_class=EntryCompiler)
def invert(matrix, n):
    lapack.cholesky(matrix, n)
    lapack.invert_from_factor(matrix, n)


@pytest.mark.parametrize("n", [0, 1, 11, 12, 13, 24, 25, 48, 61, 200])
def test_an_inverse_of_any_size_leaves_the_rest_of_its_matrix_alone(n):
    rows = np.random.default_rng(n).standard_normal((2 * n + 9, n + 3))
    matrix = rows.T @ rows
    expected = matrix.copy()
    np.copyto(expected[:n, :n], np.linalg.inv(matrix[:n, :n]), where=np.tri(n, dtype=bool))
    invert(matrix, n)
    np.testing.assert_allclose(matrix, expected, rtol=0, atol=1e-13)


@numba.njit(pipeline_class=EntryCompiler)
def median(values, n):
    return sums.lower_median(values, n)


@pytest.mark.parametrize("levels", [1, 2, 5, 10**6])
def test_the_median_with_any_share_of_ties(levels):
    rng = np.random.default_rng(levels)
    for n in range(1, 200):
        values = rng.integers(levels, size=n + 2).astype(float)
        expected = np.quantile(values[:n], 0.5, method="lower")
        assert median(values, n) == expected
