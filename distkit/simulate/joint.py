"""Several named inputs, drawn together."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.distribution.base import Distribution
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array
from distkit.sampling.inversion import as_int64
from distkit.sampling.plan import Feed
from distkit.sampling.sampler import Model, Sampler
from distkit.simulate.copulas import Copula

#: Above this, a uniform has lost three digits of its distance from 1, and the margin is inverted from its top.
_UPPER_TAIL = 1 - 2.0**-10


def _as_inputs(inputs: Mapping[str, Sampler[Any]]) -> dict[str, Sampler[Any]]:
    if not (isinstance(inputs, Mapping) and inputs and all(isinstance(value, Sampler) for value in inputs.values())):
        raise ParameterError(f"inputs must map one or more names to distributions or samplers, got {inputs!r}")
    return dict(inputs)


@attrs.frozen(repr=False)
class Joint(Model[dict[str, NDArray[Any]]]):
    """Draws a dict of arrays.

    Parameters
    ----------
    inputs : mapping
        A distribution or a sampler for each name.
    copula : GaussianCopula or StudentCopula, optional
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
        if not isinstance(self.copula, Copula) or len(self.copula.corr) != len(self.inputs):
            raise ParameterError(f"copula must be a copula of {len(self.inputs)} inputs, got {self.copula!r}")
        object.__setattr__(self, "copula", self.copula._in_order_of(list(self.inputs)))
        for name, margin in self.inputs.items():
            if not isinstance(margin, Distribution):
                raise ParameterError(f"a copula needs the quantiles of {name!r}, so it must be a Distribution")
            margin._dk_check_inversion(self.copula)

    def _dk_draw(self, feed: Feed) -> dict[str, NDArray[Any]]:
        if self.copula is None:
            return {name: sampler._dk_draw(feed) for name, sampler in self.inputs.items()}
        rows = zip(self.inputs.items(), self.copula.scores(feed), strict=True)
        return {name: _margin(dist, self.copula, scores, feed.total) for (name, dist), scores in rows}  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"Joint({self.inputs!r}{'' if self.copula is None else f', copula={self.copula!r}'})"


def _margin(dist: Distribution, copula: Copula, scores: Array, total: int) -> NDArray[Any]:
    law, x = dist._dk_setup.law, np.maximum(copula.cdf(scores), 5e-324)
    top = np.flatnonzero(x > _UPPER_TAIL)
    x[top] = 0.5
    law.lower.for_size(total).fill(x, x)
    if top.size:
        x[top] = law.upper.exact.block(np.maximum(copula.cdf(-scores[top]), 5e-324))
    return as_int64(x) if law.lattice else x
