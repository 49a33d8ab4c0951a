"""A trust-region search for a response that is noisy and slow to evaluate.

Each round takes slopes from one long step in each parameter, lets SciPy's least_squares minimise that
linear model near the best point, and tries the answer. Long steps keep the noise out of the slopes. They
shrink when a round gains nothing.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, lsq_linear

from iommusim.calibration.parameter import Parameter

Values = tuple[float, ...]
Vector = NDArray[np.float64]
Evaluate = Callable[[Sequence[Values]], Sequence[Sequence[float] | None]]
"""The residuals of each trial, or None where it cannot run. The trials run in parallel."""

# Steps are shares of a range.
FIRST_STEP = 0.2
LAST_STEP = 0.02
REACHES = (2.5, 1.0)
"""How many steps away the model is trusted, for each of a round's trials."""
LEAST_GAIN = 0.02
DAMPING = 0.02
"""The residual that crossing a whole range costs, so that noise does not move a key that hardly matters."""
OUTLIER = 0.1
"""Beyond this a residual counts linearly, so that one value which cannot fit does not decide the rest."""
LEAST_EVIDENCE = 0.1
"""A key is pinned down if crossing its range leaves this residual, whatever the other keys do about it."""


def cost(residuals: Vector) -> float:
    """SciPy's soft_l1 loss."""
    return float(np.sum(np.sqrt(1 + (residuals / OUTLIER) ** 2) - 1))


def least_trials(parameters: int) -> int:
    """The start, a slope for each parameter, and one move."""
    return parameters + 2


class Search:
    def __init__(self, parameters: Sequence[Parameter], evaluate: Evaluate, most_trials: int) -> None:
        self._parameters = parameters
        self._evaluate = evaluate
        self._most_trials = most_trials
        self.tried: dict[Values, Vector | None] = {}
        self.has_converged = False
        self.influential: set[str] = set()
        """The keys that were seen to change a residual."""
        self.unpinned: list[str] = []
        """The keys that the residuals say too little about."""

    def best(self) -> tuple[Values, Vector] | None:
        """Of equals the earliest, so that a key without effect stays as it was."""
        usable = [(values, residuals) for values, residuals in self.tried.items() if residuals is not None]
        return min(usable, key=lambda trial: cost(trial[1]), default=None)

    def run(self, on_round: Callable[["Search"], None]) -> None:
        self._try([tuple(parameter.start() for parameter in self._parameters)])
        step, direction = FIRST_STEP, 1
        while (before := self.best()) and self._trials_left() > len(self._parameters):
            slopes = self._slopes(*before, direction * step)
            self._try([self._move(*before, slopes, reach * step) for reach in REACHES])
            if step == FIRST_STEP:
                self.unpinned = [
                    each.name
                    for index, each in enumerate(self._parameters)
                    if _evidence(slopes, index) < LEAST_EVIDENCE
                ]
                self._look_past_plateaus()
            on_round(self)
            after = self.best() or before
            if cost(after[1]) >= (1 - LEAST_GAIN) * cost(before[1]):
                step /= 2
            if step < LAST_STEP or np.abs(after[1]).max() < 1e-3:
                self.has_converged = True
                return
            # Looking the other way evens out the curvature, and visits an integer's other neighbour.
            direction = -direction

    def _trials_left(self) -> int:
        return self._most_trials - len(self.tried)

    def _try(self, trials: Sequence[Values]) -> None:
        new = [values for values in dict.fromkeys(trials) if values not in self.tried][: self._trials_left()]
        for values, residuals in zip(new, self._evaluate(new), strict=True):
            self.tried[values] = None if residuals is None else np.array(residuals)

    def _positions(self, values: Values) -> Vector:
        return np.array(
            [each.position_of(value) for each, value in zip(self._parameters, values, strict=True)]
        )

    def _probe(self, centre: Values, index: int, step: float) -> Values:
        """A step along one parameter: inward at the range's end, and far enough to change an integer."""
        parameter, position = self._parameters[index], self._positions(centre)[index]
        if not 0 <= position + step / 2 <= 1:
            step = -step
        while (value := parameter.value_at(position + step)) == centre[index]:
            step *= 1.5 if 0 < position + step < 1 else -1.5
        return _replaced(centre, index, value)

    def _slopes(self, centre: Values, residuals: Vector, step: float) -> Vector:
        probes = [self._probe(centre, index, step) for index in range(len(centre))]
        self._try(probes)
        slopes = np.zeros((len(residuals), len(centre)))
        for index, probe in enumerate(probes):
            if (probed := self.tried.get(probe)) is not None:
                slopes[:, index] = (probed - residuals) / (self._positions(probe) - self._positions(centre))[
                    index
                ]
            if slopes[:, index].any():
                self.influential.add(self._parameters[index].name)
        return slopes

    def _look_past_plateaus(self) -> None:
        """Behind another bottleneck a key has no slope, though it may matter elsewhere in its range."""
        if best := self.best():
            ends = [
                (parameter.name, _replaced(best[0], index, end))
                for index, parameter in enumerate(self._parameters)
                if parameter.name not in self.influential
                for end in (parameter.low, parameter.high)
            ]
            self._try([values for _, values in ends])
            for name, values in ends:
                if (residuals := self.tried.get(values)) is not None and (residuals != best[1]).any():
                    self.influential.add(name)

    def _move(self, centre: Values, residuals: Vector, slopes: Vector, reach: float) -> Values:
        """The model's minimum. Discrete keys are rounded first, so that the others can make up for it."""
        origin, values = self._positions(centre), list(centre)
        free = [index for index in range(len(centre)) if slopes[:, index].any()]
        while free:
            settled = residuals + slopes @ (self._positions(tuple(values)) - origin)
            moves = _minimise(settled, slopes[:, free], origin[free], reach)
            discrete = [index for index in free if self._parameters[index].is_discrete]
            for index, move in zip(free, moves, strict=True):
                if (index in discrete or not discrete) and abs(move) > 1e-4:
                    values[index] = self._parameters[index].value_at(origin[index] + move)
            free = [index for index in free if discrete and index not in discrete]
        return tuple(values)


def _evidence(slopes: Vector, index: int) -> float:
    """The part of one parameter's effect that no move of the others within their ranges can mimic."""
    own, others = slopes[:, index], np.delete(slopes, index, axis=1)
    return float(np.linalg.norm(lsq_linear(others, own, bounds=(-1, 1)).fun if others.size else own))


def _replaced(values: Values, index: int, value: float) -> Values:
    return (*values[:index], value, *values[index + 1 :])


def _minimise(residuals: Vector, slopes: Vector, origin: Vector, reach: float) -> Vector:
    def model(positions: Vector) -> Vector:
        return np.concatenate([residuals + slopes @ (positions - origin), DAMPING * (positions - origin)])

    bounds = (np.maximum(origin - reach, 0), np.minimum(origin + reach, 1))
    # From the middle, because the method can stall when it starts on a bound.
    fit = least_squares(model, (bounds[0] + bounds[1]) / 2, bounds=bounds, loss="soft_l1", f_scale=OUTLIER)
    return np.asarray(fit.x - origin)
