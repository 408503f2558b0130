"""Several named inputs, drawn together."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.distribution.base import Distribution
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array
from distkit.parameters import abridged
from distkit.sampling.inversion import as_int64
from distkit.sampling.plan import Feed
from distkit.sampling.sampler import Model, Sampler
from distkit.simulate.copulas import Copula

#: Above this, a uniform has lost three digits of its distance from 1, so the margin inverts that distance instead.
_UPPER_TAIL = 1 - 2.0**-10


def _as_inputs(inputs: Mapping[str, Sampler[Any]]) -> dict[str, Sampler[Any]]:
    if not (isinstance(inputs, Mapping) and inputs and all(isinstance(value, Sampler) for value in inputs.values())):
        raise ParameterError(f"inputs must map one or more names to distributions or samplers, got {abridged(inputs)}")
    return dict(inputs)


@attrs.frozen(repr=False)
class Joint(Model[dict[str, NDArray[Any]]]):
    """Several named inputs, drawn together as a dict of arrays.

    Parameters
    ----------
    inputs : mapping
        A distribution or a sampler for each of one or more names. With a copula, all must be distributions.
    copula : Copula, optional
        Joins the inputs: by name if it has labels, or else in the order given. Without one they are independent.

    Examples
    --------
    >>> list(dk.Joint({"load": dk.Gamma(shape=9), "strength": dk.Normal(20)}).sample(5))
    ['load', 'strength']
    """

    inputs: dict[str, Sampler[Any]] = attrs.field(converter=_as_inputs, eq=lambda inputs: tuple(inputs.items()))
    copula: Copula | None = None

    def __attrs_post_init__(self) -> None:
        if self.copula is None:
            return
        if not isinstance(self.copula, Copula):
            raise ParameterError(f"copula must be a Copula such as GaussianCopula(0.5), got {abridged(self.copula)}")
        object.__setattr__(self, "copula", self.copula._dk_for_inputs(list(self.inputs)))
        for name, margin in self.inputs.items():
            if not isinstance(margin, Distribution):
                raise ParameterError(f"a copula needs the quantiles of {name!r}, so it must be a Distribution")
            margin._dk_check_inversion(self.copula)

    def _dk_draw(self, feed: Feed) -> dict[str, NDArray[Any]]:
        if self.copula is None:
            return {name: sampler._dk_draw(feed) for name, sampler in self.inputs.items()}
        if (scores := self.copula._dk_scores(feed)).shape != (len(self.inputs), feed.count):
            raise ParameterError(f"{self.copula!r} must draw {len(self.inputs)} columns, got shape {scores.T.shape}")
        rows = zip(self.inputs.items(), scores, strict=True)
        return {name: _margin(dist, self.copula, row, feed.total) for (name, dist), row in rows}  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"Joint({abridged(self.inputs)}{'' if self.copula is None else f', copula={self.copula!r}'})"


def _margin(dist: Distribution, copula: Copula, scores: Array, total: int) -> NDArray[Any]:
    law, x = dist._dk_setup.law, np.maximum(copula._dk_cdf(scores), 5e-324)
    top = np.flatnonzero(x > _UPPER_TAIL)
    x[top] = 0.5
    law.lower.for_size(total).fill(x, x)
    if top.size:
        x[top] = law.upper.exact.block(np.maximum(copula._dk_cdf(-scores[top]), 5e-324))
    return as_int64(x) if law.lattice else x
