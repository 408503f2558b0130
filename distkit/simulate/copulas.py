"""Dependence between inputs, apart from their margins."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, Self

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
from distkit.numerics.labels import axes_of, is_default, positions
from distkit.numerics.lazy import lazy
from distkit.parameters import Range, abridged, array_key, frozen_array
from distkit.sampling.plan import Feed
from distkit.sampling.sampler import Model, Sampler
from distkit.sampling.streams import GREATEST_UNIFORM

#: A matrix that was computed, in float32 too, misses symmetry, its unit diagonal or a zero eigenvalue by this much.
_ROUNDING = 1e-6
_NORMAL = Normal()
_uniform = Range(5e-324, GREATEST_UNIFORM, "strictly between 0 and 1")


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


def _unchanged(corr: ArrayLike) -> Array:
    """A data frame stays whole until its labels have been read."""
    return corr  # type: ignore[return-value]


def _as_labels(labels: Iterable[Hashable] | None) -> tuple[Hashable, ...] | None:
    return None if labels is None else tuple(labels)


def _labelled(corr: ArrayLike) -> tuple[Array, tuple[Hashable, ...] | None]:
    """The matrix, with a data frame's rows in the order of its columns, and their labels."""
    named = [axis.tolist() for axis in axes_of(corr) if not is_default(axis)]
    if not named or np.ndim(corr) != 2:
        return _as_matrix(corr), None
    rows = positions(named[-1], named[0], "the rows of corr must have the labels of its columns")
    matrix = frozen_array(corr)
    return _as_matrix(matrix[rows] if len(rows) == len(matrix) else matrix), tuple(named[-1])


class Copula(Sampler[Array]):
    """The dependence between the inputs of a `Joint`. On its own it draws rows of dependent uniforms.

    A subclass defines `_sample(self, count, rng)`, which gives `count` rows with a column for each input, strictly
    between 0 and 1. Like any sampler that draws with `_sample`, it cannot take a source.

    Examples
    --------
    >>> class Opposite(dk.Copula):
    ...     def _sample(self, count, rng):
    ...         u = dk.PseudoRandom().uniforms(count, rng=rng)
    ...         return np.column_stack([u, 1 - u])
    >>> draws = dk.Joint({"a": dk.Normal(), "b": dk.Normal()}, Opposite()).sample(100, rng=1)
    >>> bool(np.allclose(draws["a"], -draws["b"]))
    True
    """

    def _dk_for_inputs(self, names: list[Any]) -> Self:
        """The same dependence, with its columns in the order of these inputs."""
        return self

    def _dk_scores(self, feed: Feed) -> Array:
        """A row for each input, of values that `_dk_cdf` turns into uniforms. They are symmetric about 0.

        So 1 - u is the cdf at minus the score, which keeps its digits where u is near 1.
        """
        _uniform.check(f"{type(self).__name__}._sample()", uniforms := self._dk_draw(feed))
        return scipy.special.ndtri(np.transpose(uniforms))

    def _dk_cdf(self, scores: Array) -> Array:
        return scipy.special.ndtr(scores)


@attrs.frozen(slots=False, repr=False)
class Elliptical(Copula, Model[Array]):
    """A copula whose scores are correlated normals, perhaps all divided by one further draw."""

    corr: Array = attrs.field(converter=_unchanged, eq=array_key)
    labels: tuple[Hashable, ...] | None = attrs.field(default=None, kw_only=True, converter=_as_labels)

    def __attrs_post_init__(self) -> None:
        matrix, own = _labelled(self.corr)
        labels = own if self.labels is None else self.labels
        if labels is not None:
            if len(labels) != len(matrix):
                raise ParameterError(f"labels must name each of the {len(matrix)} rows of corr, got {abridged(labels)}")
            order = positions(list(labels), list(own or labels), "labels must be those of corr")
            matrix = frozen_array(matrix[np.ix_(order, order)])
        vars(self).update(corr=matrix, labels=labels)
        self._dk_root  # noqa: B018  # checks the matrix, and is then the same on every worker

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"labels": None} | state)  # release 0.2.0 had none

    def __repr__(self) -> str:
        shown = sorted(attrs.asdict(self, recurse=False).items(), key=lambda item: item[0] == "labels")
        return f"{type(self).__name__}({', '.join(f'{k}={abridged(v)}' for k, v in shown if v is not None)})"

    def _dk_for_inputs(self, names: list[Any]) -> Self:
        if len(names) != len(self.corr):
            raise ParameterError(f"copula must be a copula of {len(names)} inputs, got {self!r}")
        if self.labels is None or list(self.labels) == names:
            return self
        order = positions(names, list(self.labels), "the labels of corr must be the names of the inputs")
        return attrs.evolve(self, corr=self.corr[np.ix_(order, order)], labels=names)

    @lazy
    def _dk_root(self) -> Array:
        """The symmetric square root, which is unique, and exists for perfect correlation too."""
        values, vectors = np.linalg.eigh((self.corr + self.corr.T) / 2)
        if values[0] < -_ROUNDING:
            raise ParameterError(
                f"corr must be positive semidefinite, but has an eigenvalue of {values[0]:.3g}: no inputs can have all "
                "these correlations at once"
            )
        root = vectors * np.sqrt(np.where(values > 1e-14 * values[-1], values, 0)) @ vectors.T
        return root / np.linalg.norm(root, axis=1, keepdims=True)  # type: ignore[no-any-return]

    def _dk_scores(self, feed: Feed) -> Array:
        return polynomials.transform(self._dk_root, np.array([_NORMAL._dk_draw(feed) for _ in self.corr]))

    def _dk_draw(self, feed: Feed) -> Array:
        return self._dk_cdf(self._dk_scores(feed)).clip(5e-324, GREATEST_UNIFORM).T


@attrs.frozen(slots=False, repr=False)
class GaussianCopula(Elliptical):
    """The dependence of normals with correlation matrix `corr`.

    Parameters
    ----------
    corr : array_like
        A positive semidefinite correlation matrix, or one number in [-1, 1] for two inputs. A data frame brings its
        labels.
    labels : sequence, optional
        The name of each row. `Joint` matches them to its inputs; without labels it goes by position.

    Examples
    --------
    >>> dk.GaussianCopula(0.5, labels=["load", "strength"])
    GaussianCopula(corr=[[1.0, 0.5], [0.5, 1.0]], labels=('load', 'strength'))
    """

    @classmethod
    def from_spearman(cls, rho: ArrayLike) -> Self:
        """The copula whose rank correlations are Spearman's `rho`.

        Parameters
        ----------
        rho : array_like
            Rank correlations in [-1, 1]: a matrix, a data frame, or one number for two inputs.

        Examples
        --------
        >>> round(float(dk.GaussianCopula.from_spearman(0.5).corr[0, 1]), 6)  # 2 sin(π / 12)
        0.517638
        """
        matrix, labels = _labelled(rho)
        return cls(2 * np.sin(math.pi / 6 * matrix), labels=labels)

    @classmethod
    def from_kendall(cls, tau: ArrayLike) -> Self:
        """The copula whose rank correlations are Kendall's `tau`.

        Parameters
        ----------
        tau : array_like
            Rank correlations in [-1, 1]: a matrix, a data frame, or one number for two inputs.

        Examples
        --------
        >>> round(float(dk.GaussianCopula.from_kendall(0.5).corr[0, 1]), 6)  # sin(π / 4)
        0.707107
        """
        matrix, labels = _labelled(tau)
        return cls(np.sin(math.pi / 2 * matrix), labels=labels)


@attrs.frozen(slots=False, repr=False)
class StudentCopula(Elliptical):
    """The dependence of a multivariate t: the fewer degrees of freedom, the more often extremes come together.

    Parameters
    ----------
    corr : array_like
        A positive semidefinite correlation matrix, or one number in [-1, 1] for two inputs. A data frame brings its
        labels.
    df : float
        The degrees of freedom; finite and at least 0.1.
    labels : sequence, optional
        The name of each row. `Joint` matches them to its inputs; without labels it goes by position.

    Examples
    --------
    >>> dk.StudentCopula(0.5, df=4).sample(3).shape
    (3, 2)
    """

    #: Below 0.1 the shared chi-squared draw underflows often enough to distort the margins.
    df: float = attrs.field(validator=Range(0.1, HUGE, "finite and at least 0.1"))

    @classmethod
    def from_kendall(cls, tau: ArrayLike, df: float) -> Self:
        """The copula whose rank correlations are Kendall's `tau`.

        Parameters
        ----------
        tau : array_like
            Rank correlations in [-1, 1]: a matrix, a data frame, or one number for two inputs.
        df : float
            The degrees of freedom; finite and at least 0.1.

        Examples
        --------
        >>> round(float(dk.StudentCopula.from_kendall(0.5, df=4).corr[0, 1]), 6)  # sin(π / 4)
        0.707107
        """
        matrix, labels = _labelled(tau)
        return cls(np.sin(math.pi / 2 * matrix), df, labels=labels)

    @lazy
    def _dk_chi_squared(self) -> Gamma:
        """A chi-squared over its degrees of freedom."""
        return Gamma(shape=self.df / 2, scale=2 / self.df)

    def _dk_scores(self, feed: Feed) -> Array:
        return super()._dk_scores(feed) / np.sqrt(self._dk_chi_squared._dk_draw(feed))  # type: ignore[no-any-return]

    def _dk_cdf(self, scores: Array) -> Array:
        return np.asarray(scipy.special.stdtr(self.df, scores), np.float64)
