"""A repr reads like the call, and stays short however long an array is."""

import numpy as np
import pytest

import distkit as dk
from distkit.parameters import abridged

LONG, N = np.arange(1, 901) / 7, dk.Normal()
MATRIX = (np.eye(200) + 1 / 3) * 0.75
NAMES = [f"x{k}" for k in range(3000)]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (None, "None"),
        (np.float32(2), "2.0"),
        (np.eye(2), "[[1.0, 0.0], [0.0, 1.0]]"),
        (("a",), "('a',)"),
        ([], "[]"),
        ({"a": np.ones(1)}, "{'a': [1.0]}"),
        (np.arange(16), repr(list(range(16)))),
        (np.arange(17), "[0, 1, ..., 16]"),
        (tuple(range(17)), "(0, 1, ..., 16)"),
        (dict.fromkeys(range(17), 1), "{0: 1, 1: 1, ..., 16: 1}"),
        (np.arange(25).reshape(5, 5), "[[0, 1, ..., 4], [5, 6, ..., 9], ..., [20, 21, ..., 24]]"),
        ([[1] * 9] * 2, "[[1, 1, ..., 1], [1, 1, ..., 1]]"),
    ],
)
def test_abridged(values, text):
    assert abridged(values) == text


@pytest.mark.parametrize(
    "make",
    [
        lambda: dk.Empirical(LONG, LONG),
        lambda: dk.Categorical(LONG),
        lambda: dk.Histogram(edges=LONG, weights=LONG[1:]),
        lambda: dk.Metalog([1, 2, *LONG[:30] / 1e3]),
        lambda: dk.GaussianCopula(MATRIX, labels=NAMES[:200]),
        lambda: dk.StudentCopula(MATRIX, 4),
        lambda: dk.Joint(dict.fromkeys(NAMES, N)).map(len),
        lambda: dk.Joint(dict.fromkeys(NAMES[:200], N), dk.GaussianCopula(MATRIX)),
    ],
)
def test_a_long_array_is_abridged(make):
    text = repr(make())
    assert "..." in text
    assert len(text) < 300


@pytest.mark.parametrize(
    "value",
    [
        dk.Empirical(LONG[:16], LONG[:16]),
        dk.StudentCopula(MATRIX[:4, :4], 3, labels="abcd"),
        dk.Joint({"a": N, "b": dk.Categorical([1, 2])}, dk.GaussianCopula(0.5)),
    ],
)
def test_a_short_one_reads_like_the_call(value):
    assert eval(repr(value), vars(dk)) == value
