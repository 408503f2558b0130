"""What a subclass may define."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from distkit.numerics.arrays import Array


class Contract:
    """The hooks and attributes. Most are declared for the type checker only, and exist where a subclass writes them."""

    #: Whether the density integrates to 1. If not, distkit finds the constant.
    normalized: ClassVar[bool] = True

    if TYPE_CHECKING:

        @property
        def _takes_scalars(self) -> bool:
            """Whether the hooks also work on a `numpy.float64`, which makes a scalar call several times as fast."""

        @property
        def _is_smooth(self) -> bool:
            """Whether the density is smooth, with no second peak far out, so that a moment needs no search for mass."""

        @property
        def _points_are_kinks(self) -> bool:
            """Whether `points` are only kinks and jumps, which need no search around them."""

        @property
        def support(self) -> tuple[float, float]:
            """(low, high): no mass lies outside."""

        @property
        def points(self) -> ArrayLike:
            """Hints: where narrow peaks, kinks, jumps and poles lie."""

        # These get finite x in the support, whole-valued for a `Discrete`.
        def _pdf(self, x: Array, /) -> Array | float: ...
        def _logpdf(self, x: Array, /) -> Array | float: ...
        def _pmf(self, x: Array, /) -> Array | float: ...
        def _logpmf(self, x: Array, /) -> Array | float: ...
        def _cdf(self, x: Array, /) -> Array | float: ...
        def _logcdf(self, x: Array, /) -> Array | float: ...
        def _sf(self, x: Array, /) -> Array | float: ...
        def _logsf(self, x: Array, /) -> Array | float: ...
        def _hazard(self, x: Array, /) -> Array | float: ...

        # These get 0 < p < 1, or its log. Beside a density or a tail, they may return NaN to have a value solved.
        def _ppf(self, p: Array, /) -> Array | float: ...
        def _isf(self, q: Array, /) -> Array | float: ...
        def _ilogcdf(self, log_p: Array, /) -> Array | float: ...
        def _ilogsf(self, log_q: Array, /) -> Array | float: ...

        # These may return None where their formula loses digits, to have the value worked out numerically.
        def _mean(self) -> float | None: ...
        def _var(self) -> float | None: ...
        def _std(self) -> float | None: ...
        def _skewness(self) -> float | None: ...
        def _kurtosis(self) -> float | None: ...
        def _median(self) -> float | None: ...
        def _mode(self) -> float | None: ...
        def _entropy(self) -> float | None: ...
        def _moment(self, order: float, /) -> float | None: ...

        def _atoms(self) -> ArrayLike:
            """On a direct subclass of `Distribution` with `_pmf` beside `_cdf`: the points that hold mass."""

        def _sample(self, count: int, rng: Generator, /) -> Any:
            """An array of `count` draws, or None to have them made by inversion."""

        def _sample_into(self, out: NDArray[Any], rng: Generator, /) -> None:
            """Beside `_sample`, saves a large request one copy."""

        @property
        def _table_draws(self) -> float | None:
            """From how many draws a table beats `_sample`. By default, never."""

        @property
        def _table_quantiles(self) -> float | None:
            """From how many values a table beats the exact quantile."""

        @property
        def _table_tails(self) -> float | None:
            """From how many values a table beats the tail hooks, and `_hazard`. By default, never."""

    else:  # plain attributes, so that a subclass's `__init__` can assign them too
        support, points = (-math.inf, math.inf), ()
        _table_draws = _table_quantiles = _table_tails = _sample = None

    def _plus(self, other: Any, /) -> Any:
        """The sum with an independent `other` in closed form, or None."""

    def _affine(self, scale: float, shift: float, /) -> Any:
        """scale * X + shift in closed form, or None."""

    def _generating_function(self, z: Any, /) -> Any:
        """For a count, E z^N in few products of `z`, which has +, *, whole powers and `polynomial`. Or None."""

    @classmethod
    def _likeliest(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any] | None:
        """The parameters of greatest likelihood for complete data, given those `fixed`, in closed form. Or None."""

    @classmethod
    def _likeliest_ends(cls, data: Array, /) -> dict[str, Any]:
        """The parameters that are likeliest right on the least or greatest value of the data."""
        return {}
