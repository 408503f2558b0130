"""Each family's worst error against mpmath, as a Markdown table: python -m tests.accuracy"""

import collections
from concurrent.futures import ProcessPoolExecutor

import distkit as dk
from tests.examples import ALL
from tests.reference import point_errors, worst_errors

TAILS = [1e-300, 1e-200, 1e-100, 1e-40, 1e-20, 1e-12, 1e-7, 1e-4, 0.01, 0.1, 0.3, 0.45, 0.9, 1 - 1e-9]
LOG_TAILS = [-1e5, -900.0, -5.0, -1e-20]
COLUMNS = {
    "Density": ("pdf", "logpdf"),
    "Tails": ("cdf", "sf", "logcdf", "logsf"),
    "Quantiles": ("ppf", "isf", "ilogcdf", "ilogsf"),
}


def measure(dist):
    if type(dist) is dk.Bernoulli:  # it has no point strictly inside its support
        return {method: (error, 0) for method, error in point_errors(dist, 0.0).items()}
    return worst_errors(dist, TAILS, LOG_TAILS)


if __name__ == "__main__":
    by_family = collections.defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for dist, worst in zip(ALL, pool.map(measure, ALL), strict=True):
            by_family[type(dist).__name__].append(worst)
    print(f"| Family | Parameter sets | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 2)}|")
    for name, results in by_family.items():
        errors = ([worst[m][0] for worst in results for m in methods if m in worst] for methods in COLUMNS.values())
        cells = (f"{max(some):.0e}" if any(some) else "0" if some else "–" for some in errors)
        print(f"| `{name}` | {len(results)} | {' | '.join(cells)} |")
