"""Maximising a function of a few coordinates whose scales are unknown."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from distkit.numerics.arrays import Array
from distkit.numerics.doubles import ulp

Objective = Callable[[Array], float]
#: Differences are taken over this share of a standard error: truncation and rounding then both leave about 1e-9.
_STEP = 0.01
_MAX_RESTARTS, _MAX_NEWTON_STEPS = 12, 12


def natural_steps(objective: Objective, u: Array) -> Array:
    """For each coordinate, about the step that changes the objective by 1/2: a standard error, at a maximum."""
    here, steps = objective(u), np.where(u == 0, 1.0, np.abs(u) / 16)
    for index, direction in enumerate(np.eye(u.size)):
        direction_of_change = 0
        for _ in range(400):  # powers of 32 cross all doubles
            step = steps[index] * direction
            change = max(abs(objective(u + step) - here), abs(objective(u - step) - here))
            wanted = -1 if change > 2 else 1 if change < 0.05 else 0
            if not wanted or wanted == -direction_of_change or not 4 * ulp(u[index]) < steps[index] < 1e300:
                break
            factor = np.clip(np.sqrt(0.5 / np.float64(change)), 1 / 32, 32) if change < np.inf else 1 / 32
            steps[index], direction_of_change = steps[index] * factor, wanted if factor in (32, 1 / 32) else 0
    return steps


def simplex_search(objective: Objective, u: Array, tolerance: float) -> Array:
    """Nelder and Mead's method, which needs no smoothness, restarted with fresh scales until it gains nothing."""
    from scipy import optimize  # only fitting needs it

    for _ in range(_MAX_RESTARTS):
        before, steps = objective(u), natural_steps(objective, u)
        options: Any = {"xatol": tolerance, "fatol": tolerance, "maxfev": 300 * u.size}
        options["initial_simplex"] = np.eye(u.size + 1, u.size)
        found = optimize.minimize(_loss, np.zeros(u.size), (objective, u, steps), method="Nelder-Mead", options=options)
        u = u + steps * found.x
        if not -found.fun - before > tolerance:
            break
    return u


def _loss(v: Array, objective: Objective, origin: Array, steps: Array) -> float:
    return -objective(origin + steps * v)


def _derivatives(objective: Objective, u: Array, axes: Array) -> tuple[Array, Array]:
    """The gradient and the negative Hessian along the rows of `axes`, each about a standard error long."""
    here, steps = objective(u), _STEP * axes
    near, far = (
        np.array([[objective(u + sign * k * step) - here for step in steps] for sign in (1, -1)]) for k in (1, 2)
    )
    gradient = (8 * (near[0] - near[1]) - (far[0] - far[1])) / (12 * _STEP)
    curvature = np.diag(far.sum(axis=0) - 16 * near.sum(axis=0)) / (12 * _STEP**2)
    for i, j in itertools.combinations(range(u.size), 2):
        corners = sum(a * b * objective(u + a * steps[i] + b * steps[j]) for a in (1, -1) for b in (1, -1))
        curvature[i, j] = curvature[j, i] = -corners / (4 * _STEP**2)
    return gradient, curvature


def newton(objective: Objective, u: Array, *, move: bool = True) -> tuple[Array, Array | None]:
    """The nearby maximum and rows whose outer products add up to its inverse curvature; None if it is not smooth.

    Each step works along the axes that the last one found, so that a narrow ridge costs no digits.
    """
    axes = np.diag(natural_steps(objective, u))
    for _ in range(_MAX_NEWTON_STEPS):
        gradient, curvature = _derivatives(objective, u, axes)
        if not np.isfinite(curvature).all() or (values := np.linalg.eigh(curvature))[0][0] <= 1e-12:
            break
        whitening = values[1] / np.sqrt(values[0])
        axes, slope = whitening.T @ axes, whitening.T @ gradient
        if move:
            trials = (u + share * slope @ axes for share in (1, 0.25, 0.05, 0))
            u = next(trial for trial in trials if objective(trial) >= objective(u) - 1e-9 * (1 + abs(objective(u))))
        if np.abs(values[0] - 1).max() < 0.05 and (not move or np.abs(slope).max() < 1e-5):
            # A kink has a curvature too, but only for the step that measured it.
            wider = np.linalg.eigvalsh(np.nan_to_num(_derivatives(objective, u, 10 * axes)[1] / 100).clip(-9, 9))
            return u, axes if (np.abs(wider - 1) < 0.5).all() else None
    return u, None


def is_on_ridge(objective: Objective, u: Array, index: int) -> bool:
    """Whether the other coordinates can make up for a long step of this one."""

    def best_at(value: float) -> float:
        def held(rest: Array) -> float:
            return objective(np.insert(rest, index, value))

        rest = np.delete(u, index)
        return held(simplex_search(held, rest, 1e-6) if rest.size and held(rest) > -np.inf else rest)

    return max(best_at(u[index] - 1), best_at(u[index] + 1)) > best_at(u[index]) - 1e-4
