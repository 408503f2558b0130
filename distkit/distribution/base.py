"""The public base classes."""

import copy
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeAlias, overload

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.distribution import hooks, overrides, state
from distkit.distribution.cache import Setup
from distkit.distribution.contract import Contract
from distkit.distribution.draws import stream
from distkit.distribution.inheritance import Inheritance
from distkit.errors import ParameterError
from distkit.inverters.base import Inverter, require_inverter
from distkit.numerics.arrays import Array, IntArray, quietly, real_array
from distkit.numerics.elementwise import any_set
from distkit.numerics.labels import axes_of, conflict
from distkit.parameters import probability
from distkit.sampling.plan import Feed, Plan
from distkit.sampling.sampler import Model, Sampler
from distkit.sampling.source import Source
from distkit.sampling.streams import Seed, Size
from distkit.sampling.workers import Workers

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    DrawT = TypeVar("DrawT", covariant=True, default=Any)
    DrawsT = TypeVar("DrawsT", covariant=True, default=Any)
else:
    from typing import TypeVar

    DrawT, DrawsT = TypeVar("DrawT", covariant=True), TypeVar("DrawsT", covariant=True)


class _SizedArray(Protocol):
    """An array or a pandas column. A NumPy scalar has no length."""

    def __array__(self) -> Any: ...
    def __len__(self) -> int: ...


Scalar: TypeAlias = float | np.floating[Any] | np.integer[Any]
Many: TypeAlias = _SizedArray | Sequence[Any]
_SCALARS = frozenset((float, int, np.float64, np.int64))


@attrs.define(slots=False, eq=False, repr=False, on_setattr=attrs.setters.NO_OP)
class Distribution(Contract, Sampler[DrawsT], Generic[DrawT, DrawsT]):
    """A probability law on the real line. Subclass `Continuous` or `Discrete`, and give one hook.

    A hook has a public method's name with an underscore in front; `Contract` lists them. Any one density, tail,
    quantile or mass function defines the law, and each further hook is used where it is the better source.
    """

    inverter: Inverter | None = attrs.field(default=None, kw_only=True)

    _dk_inheritance: ClassVar[Inheritance]
    _dk_is_complete: ClassVar[bool] = False
    _dk_is_discrete: ClassVar[bool] = False
    #: Whether the hooks of this built-in class only pass on a user's function.
    _dk_wraps_function: ClassVar[bool] = False

    @inverter.validator
    def _dk_check_inverter(self, _: "attrs.Attribute[Any]", inverter: object) -> None:
        require_inverter(inverter)

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._dk_inheritance = Inheritance(cls, Distribution, cls._dk_is_discrete)
        overrides.install(cls, cls._dk_inheritance)
        cls._dk_is_complete = not hooks.ENOUGH.isdisjoint(cls._dk_inheritance.hooks)
        if "__repr__" not in vars(cls):  # or attrs would write one that shows the unset inverter
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __new__(cls, *_: Any, **__: Any) -> Self:
        if not cls._dk_is_complete:
            found = cls._dk_inheritance
            raise TypeError(hooks.missing_hooks(cls.__name__, found.lattice, found.hooks, found.dropped_by))
        return super().__new__(cls)

    def __repr__(self) -> str:
        return state.describe(self)

    def __getstate__(self) -> object:
        return state.without_setup(self)

    def with_inverter(self, inverter: Inverter | None) -> Self:
        """A copy whose quantiles and draws all come from `inverter`."""
        twin = copy.copy(self)
        object.__setattr__(twin, "inverter", inverter)
        attrs.validate(twin)
        return twin

    @overload
    def pdf(self, x: Scalar) -> float: ...
    @overload
    def pdf(self, x: Many) -> Array: ...
    def pdf(self, x: Any) -> Any:
        """The density; on a `Discrete`, the mass."""
        return self._dk_evaluate("pdf", x)

    @overload
    def logpdf(self, x: Scalar) -> float: ...
    @overload
    def logpdf(self, x: Many) -> Array: ...
    def logpdf(self, x: Any) -> Any:
        """The log of `pdf`, finite where that underflows if there is a log hook."""
        return self._dk_evaluate("logpdf", x)

    @overload
    def pmf(self, x: Scalar) -> float: ...
    @overload
    def pmf(self, x: Many) -> Array: ...
    def pmf(self, x: Any) -> Any:
        """P(X = x)."""
        return self._dk_evaluate("pmf", x)

    @overload
    def logpmf(self, x: Scalar) -> float: ...
    @overload
    def logpmf(self, x: Many) -> Array: ...
    def logpmf(self, x: Any) -> Any:
        """The log of `pmf`."""
        return self._dk_evaluate("logpmf", x)

    @overload
    def cdf(self, x: Scalar) -> float: ...
    @overload
    def cdf(self, x: Many) -> Array: ...
    def cdf(self, x: Any) -> Any:
        """P(X <= x)."""
        return self._dk_evaluate("cdf", x)

    @overload
    def logcdf(self, x: Scalar) -> float: ...
    @overload
    def logcdf(self, x: Many) -> Array: ...
    def logcdf(self, x: Any) -> Any:
        """The log of `cdf`."""
        return self._dk_evaluate("logcdf", x)

    @overload
    def sf(self, x: Scalar) -> float: ...
    @overload
    def sf(self, x: Many) -> Array: ...
    def sf(self, x: Any) -> Any:
        """P(X > x), accurate in its own right."""
        return self._dk_evaluate("sf", x)

    @overload
    def logsf(self, x: Scalar) -> float: ...
    @overload
    def logsf(self, x: Many) -> Array: ...
    def logsf(self, x: Any) -> Any:
        """The log of `sf`."""
        return self._dk_evaluate("logsf", x)

    @overload
    def ppf(self, p: Scalar) -> float: ...
    @overload
    def ppf(self, p: Many) -> Array: ...
    def ppf(self, p: Any) -> Any:
        """The smallest x with cdf(x) >= p. At 0 and 1, the ends of the support."""
        return self._dk_evaluate("ppf", p)

    @overload
    def isf(self, q: Scalar) -> float: ...
    @overload
    def isf(self, q: Many) -> Array: ...
    def isf(self, q: Any) -> Any:
        """The smallest x with sf(x) <= q."""
        return self._dk_evaluate("isf", q)

    @overload
    def ilogcdf(self, log_p: Scalar) -> float: ...
    @overload
    def ilogcdf(self, log_p: Many) -> Array: ...
    def ilogcdf(self, log_p: Any) -> Any:
        """`ppf` of exp(log_p), which may underflow."""
        return self._dk_evaluate("ilogcdf", log_p)

    @overload
    def ilogsf(self, log_q: Scalar) -> float: ...
    @overload
    def ilogsf(self, log_q: Many) -> Array: ...
    def ilogsf(self, log_q: Any) -> Any:
        """`isf` of exp(log_q), which may underflow."""
        return self._dk_evaluate("ilogsf", log_q)

    @overload
    def hazard(self, x: Scalar) -> float: ...
    @overload
    def hazard(self, x: Many) -> Array: ...
    def hazard(self, x: Any) -> Any:
        """pdf / sf, far tail included."""
        return self._dk_evaluate("hazard", x)

    @overload
    def expected_shortfall(self, p: Scalar) -> float: ...
    @overload
    def expected_shortfall(self, p: Many) -> Array: ...
    def expected_shortfall(self, p: Any) -> Any:
        """The mean of `ppf` over (p, 1): the average of the worst 1 - p of outcomes."""
        return self._dk_evaluate("expected_shortfall", p)

    @overload
    def probability(self, low: Scalar, high: Scalar) -> float: ...
    @overload
    def probability(self, low: Many, high: Scalar | Many) -> Array: ...
    @overload
    def probability(self, low: Scalar, high: Many) -> Array: ...
    @quietly
    def probability(self, low: Any, high: Any) -> Any:
        """P(low < X <= high), without cancellation."""
        pointwise = self._dk_setup.pointwise
        if type(low) in _SCALARS and type(high) in _SCALARS:
            return pointwise.one_probability(low, high)
        if any(
            a.size == b.size and conflict(a, b) for a, b in zip(axes_of(low)[::-1], axes_of(high)[::-1], strict=False)
        ):
            raise ParameterError("low and high are labelled differently; `reindex` one, or pass `.to_numpy()`")
        return _like(pointwise.probabilities(real_array(low, "low"), real_array(high, "high")), low, high)

    @overload
    def interval(self, mass: Scalar) -> tuple[float, float]: ...
    @overload
    def interval(self, mass: Many) -> tuple[Array, Array]: ...
    def interval(self, mass: Any) -> Any:
        """The quantiles that leave (1 - mass) / 2 in each tail."""
        is_scalar = type(mass) in _SCALARS
        masses = mass if is_scalar else real_array(mass, "mass").astype(np.float64)
        if any_set((masses < 0) | (masses > 1)):
            probability.check("mass", np.nan_to_num(masses, posinf=np.inf, neginf=-np.inf))
        ends = self._dk_evaluate("ppf", tail := (1 - masses) / 2), self._dk_evaluate("isf", tail)
        return ends if is_scalar else tuple(_like(np.asarray(end), mass) for end in ends)

    def mean(self) -> float:
        """The expected value. Like every moment, it is inf if it diverges and nan if it is undefined."""
        return self._dk_setup.moments.get("mean")

    def var(self) -> float:
        """The variance."""
        return self._dk_setup.moments.get("var")

    def std(self) -> float:
        """The standard deviation."""
        return self._dk_setup.moments.get("std")

    def skewness(self) -> float:
        """The third standardised moment."""
        return self._dk_setup.moments.get("skewness")

    def kurtosis(self) -> float:
        """The excess kurtosis, 0 for a normal."""
        return self._dk_setup.moments.get("kurtosis")

    def median(self) -> float:
        """`ppf(0.5)`."""
        return self._dk_setup.moments.get("median")

    def mode(self) -> float:
        """The smallest x where `pdf` is highest."""
        return self._dk_setup.moments.get("mode")

    def entropy(self) -> float:
        """The mean of `-logpdf`, in nats."""
        return self._dk_setup.moments.get("entropy")

    @quietly
    def moment(self, order: float) -> float:
        """The raw moment E X^order."""
        return self._dk_setup.moments.moment(order)

    @quietly
    def expect(self, function: Callable[[Array], ArrayLike]) -> float:
        """E function(X), for a function of arrays."""
        return self._dk_setup.moments.expect(function)

    @overload
    def sample(
        self, size: None = None, *, rng: Seed = None, source: Source | None = None, workers: Workers = 1
    ) -> DrawT: ...
    @overload
    def sample(self, size: Size, *, rng: Seed = None, source: Source | None = None, workers: Workers = 1) -> DrawsT: ...
    @quietly
    def sample(
        self, size: Size | None = None, *, rng: Seed = None, source: Source | None = None, workers: Workers = 1
    ) -> Any:
        """One draw, or an array of shape `size`. `rng` is whatever `numpy.random.default_rng` takes.

        With a `source`, the draws are `ppf(source.uniforms(size, rng=rng))`. `workers` never changes the result.
        """
        draws, count = self._dk_setup.draws, 1 if size is None else size
        if source is None and type(count) is int and 0 < count <= draws.direct_limit and workers == 1:
            values = draws.direct(count, np.random.default_rng(rng))
            return values.item() if size is None else values
        return super().sample(size, rng=rng, source=source, workers=workers)

    def stream(self, rng: Seed = None) -> Iterator[DrawT]:
        """Endless single draws, made in blocks: far faster than `sample()` in a loop."""
        generator = np.random.default_rng(rng)
        return stream(lambda count: Distribution.sample(self, count, rng=generator))

    def __add__(self, other: "Distribution | Scalar") -> "Distribution":
        """With a distribution, the sum of independent draws: `X + X` is not `2 * X`."""
        return _operate("+", self, other)

    def __radd__(self, other: Scalar) -> "Distribution":
        return _operate("+", other, self)

    def __sub__(self, other: "Distribution | Scalar") -> "Distribution":
        return _operate("-", self, other)

    def __rsub__(self, other: Scalar) -> "Distribution":
        return _operate("-", other, self)

    def __mul__(self, other: Scalar) -> "Distribution":
        return _operate("*", self, other)

    def __rmul__(self, other: Scalar) -> "Distribution":
        return _operate("*", other, self)

    def __truediv__(self, other: Scalar) -> "Distribution":
        return _operate("/", self, other)

    def __rtruediv__(self, other: Scalar) -> "Distribution":
        return _operate("/", other, self)

    def __pow__(self, other: Scalar) -> "Distribution":
        return _operate("**", self, other)

    def __rpow__(self, other: Scalar) -> "Distribution":
        return _operate("**", other, self)

    def __neg__(self) -> "Distribution":
        return _operate("*", -1, self)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> "Distribution":
        return _operate("abs", self, 0)

    #: Makes a NumPy scalar on the left defer to the operators above.
    __array_ufunc__: ClassVar[None] = None

    @property
    def _dk_lattice(self) -> bool:
        return isinstance(self, Discrete)

    @property
    def _dk_operands(self) -> "tuple[Distribution, ...]":
        """The distributions that a composition is built from."""
        return ()

    def _dk_unused_hooks(self) -> Collection[str]:
        """The hooks of the class that this instance cannot give."""
        return ()

    def _dk_dimensions(self) -> int:
        return 1

    def _dk_draw(self, feed: Feed) -> Any:
        if feed.design is not None:
            self._dk_check_inversion("a source")
        return self._dk_setup.draws.chunk(feed)

    def _dk_gather(self, plan: Plan, workers: Workers) -> Any:
        is_plain = isinstance(workers, int) and plan.design is None
        if is_plain:
            return self._dk_setup.draws.gather(plan, workers)
        return Sampler._dk_gather(_Beneath(self) if overrides.running(self) else self, plan, workers)

    def _dk_check_inversion(self, plug: object) -> None:
        """Raise if something else that is plugged in would be ignored for `plug`."""

    def _dk_label(self, attribute: str = "") -> str:
        """How an error names the distribution, or one of its hooks."""
        return f"{type(self).__name__}.{attribute}".rstrip(".")

    @property
    def _dk_setup(self) -> Setup:
        setup: Setup | None = self.__dict__.get(state.SETUP)
        return setup if setup is not None and setup.fixed_for is self else Setup.of(self)

    @quietly
    def _dk_evaluate(self, name: str, x: Any) -> Any:
        pointwise = self._dk_setup.pointwise
        if type(x) in _SCALARS:
            return pointwise.scalars[name](x)
        return _like(pointwise.call(name, real_array(x, f"the argument of {name}")), x)


Distribution.inverter = None  # for a plain subclass, which never runs the `__init__` above
Distribution._dk_inheritance = Inheritance(Distribution, Distribution, False)


@attrs.frozen
class _Beneath(Model[Any]):
    """What `super().sample` draws from, for workers, which cannot see that the override is running."""

    dist: Distribution

    def _dk_draw(self, feed: Feed) -> Any:
        draw = self.dist._dk_draw
        for hook in self.dist._dk_inheritance.written:
            if hook.attribute == "sample":
                draw = functools.partial(overrides.during, overrides.Call(self.dist, hook.value, None), draw)
        return draw(feed)


@quietly
def _operate(operator: str, left: object, right: object) -> Distribution:
    from distkit.compose.operators import operate  # the one reference to a row above

    return operate(operator, left, right)


def _like(out: Array, *arguments: object) -> Any:
    """A Python float if the arguments were all scalars."""
    return out if out.ndim or any(isinstance(argument, np.ndarray) for argument in arguments) else out.item()


class Continuous(Distribution[float, Array]):
    """A distribution with a density. Its draws are float64."""


class Discrete(Distribution[int, IntArray]):
    """A distribution on the integers. Its hooks get whole numbers as float64, and its draws are int64."""

    _dk_is_discrete = True
