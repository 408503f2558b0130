"""Dependence between inputs, apart from their margins."""

import math
from abc import abstractmethod
from typing import Self

import attrs
import numpy as np
import scipy
from numpy.typing import ArrayLike

from distkit.errors import ParameterError
from distkit.families.gamma import Gamma
from distkit.families.normal import Normal
from distkit.numerics import polynomials
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import HUGE
from distkit.numerics.lazy import lazy
from distkit.parameters import Range, array_key, frozen_array
from distkit.sampling.plan import Feed
from distkit.sampling.sampler import Model
from distkit.sampling.streams import GREATEST_UNIFORM

#: A matrix that was computed, in float32 too, misses symmetry, its unit diagonal or a zero eigenvalue by this much.
_ROUNDING = 1e-6
_NORMAL = Normal()


def _as_matrix(corr: ArrayLike) -> Array:
    """A single number is the correlation of two inputs."""
    matrix = frozen_array(corr)
    matrix = np.array([[1, matrix], [matrix, 1]], dtype=np.float64) if not matrix.ndim else matrix
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ParameterError(f"corr must be a square matrix, got shape {matrix.shape}")
    for rule, broken in (
        ("be finite", ~np.isfinite(matrix)),
        ("have ones on its diagonal", np.diag(np.abs(np.diag(matrix) - 1) > _ROUNDING)),
        ("lie in [-1, 1]", np.abs(matrix) > 1 + _ROUNDING),
        ("be symmetric", ~np.isclose(matrix, matrix.T, rtol=0, atol=_ROUNDING)),
    ):
        if broken.any():
            i, j = np.argwhere(broken)[0]
            raise ParameterError(f"corr must {rule}, but corr[{i}, {j}] is {matrix[i, j]}")
    return frozen_array(matrix)


@attrs.frozen(slots=False)
class Copula(Model[Array]):
    """An elliptical copula. On its own it draws rows of dependent uniforms."""

    corr: Array = attrs.field(converter=_as_matrix, eq=array_key, repr=lambda corr: repr(corr.tolist()))

    def __attrs_post_init__(self) -> None:
        self._root  # noqa: B018  # checks the matrix, and is then the same on every worker

    @lazy
    def _root(self) -> Array:
        """The symmetric square root, which is unique, and exists for perfect correlation too."""
        values, vectors = np.linalg.eigh((self.corr + self.corr.T) / 2)
        if values[0] < -_ROUNDING:
            raise ParameterError(
                f"corr must be positive semidefinite, but has an eigenvalue of {values[0]:.3g}: no inputs can have all "
                "these correlations at once"
            )
        root = vectors * np.sqrt(np.where(values > 1e-14 * values[-1], values, 0)) @ vectors.T
        return root / np.linalg.norm(root, axis=1, keepdims=True)  # type: ignore[no-any-return]

    def scores(self, feed: Feed) -> Array:
        """A row of symmetric, dependent scores for each input."""
        return polynomials.transform(self._root, np.array([_NORMAL._draw(feed) for _ in self.corr]))

    @abstractmethod
    def cdf(self, scores: Array) -> Array: ...

    def _draw(self, feed: Feed) -> Array:
        return self.cdf(self.scores(feed)).clip(5e-324, GREATEST_UNIFORM).T


def _from_kendall(tau: ArrayLike) -> Array:
    return np.sin(math.pi / 2 * _as_matrix(tau))


@attrs.frozen(slots=False)
class GaussianCopula(Copula):
    """The dependence of normals with correlation matrix `corr`."""

    @classmethod
    def from_spearman(cls, rho: ArrayLike) -> Self:
        return cls(2 * np.sin(math.pi / 6 * _as_matrix(rho)))

    @classmethod
    def from_kendall(cls, tau: ArrayLike) -> Self:
        return cls(_from_kendall(tau))

    def cdf(self, scores: Array) -> Array:
        return scipy.special.ndtr(scores)


@attrs.frozen(slots=False)
class StudentCopula(Copula):
    """The dependence of a multivariate t: the fewer degrees of freedom, the more often extremes come together."""

    #: Below 0.1 the shared chi-squared draw underflows often enough to distort the margins.
    df: float = attrs.field(validator=Range(0.1, HUGE, "finite and at least 0.1"))

    @classmethod
    def from_kendall(cls, tau: ArrayLike, df: float) -> Self:
        return cls(_from_kendall(tau), df)

    @lazy
    def _mixing(self) -> Gamma:
        return Gamma(shape=self.df / 2, scale=2 / self.df)

    def scores(self, feed: Feed) -> Array:
        return super().scores(feed) / np.sqrt(self._mixing._draw(feed))  # type: ignore[no-any-return]

    def cdf(self, scores: Array) -> Array:
        return np.asarray(scipy.special.stdtr(self.df, scores), np.float64)
