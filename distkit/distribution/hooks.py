"""The names of the hooks."""

from collections.abc import Container

DENSITIES = ("pdf", "logpdf", "pmf", "logpmf")
TAILS = ("cdf", "logcdf", "sf", "logsf")
QUANTILES = ("ppf", "isf", "ilogcdf", "ilogsf")
#: Any one of these defines a distribution.
DEFINING = DENSITIES + TAILS + QUANTILES
#: A class that only draws can be built too.
ENOUGH = frozenset((*DEFINING, "sample"))
SUMMARIES = ("mean", "var", "std", "skewness", "kurtosis", "median", "mode", "entropy", "moment")
#: These can be given as `_name`, or by overriding the public method.
PUBLIC = (*DEFINING, *SUMMARIES, "hazard", "sample")
#: These have no public method.
UNDERSCORE_ONLY = ("atoms", "sample_into")
#: How a composition passes on what its parts know. Their attributes start with `_dk_`.
INTERNAL = ("expect_through_parts", "limits_of_parts", "centre", "spacing", "kinks", "blur")
#: Attributes that are true of one set of formulas, and so are dropped with them.
CLAIMS = (
    *("_takes_scalars", "_cost", "_is_smooth", "_points_are_kinks", "_table_draws", "_table_quantiles", "_table_tails"),
    *("_plus", "_affine", "_generating_function", "_likeliest", "_likeliest_ends", "_with_quantiles"),
)


def missing_hooks(name: str, lattice: bool, found: Container[str], dropped_by: str = "") -> str:
    """What to tell the author of a class that does not define a distribution."""
    usable = [hook for hook in DEFINING if not hook.endswith("pdf" if lattice else "pmf")]
    advice = " A mass function belongs on a subclass of `Discrete`." if "pmf" in found or "logpmf" in found else ""
    if dropped_by:
        advice += f" {dropped_by} replaces the inherited hooks; name one again to keep it, as in `_cdf = Parent._cdf`."
    return f"{name} is abstract: a subclass must define one of {', '.join('_' + hook for hook in usable)}.{advice}"
