"""Matching a resample's components to those of the full fit: by their signs, or by a Procrustes rotation."""

from dataclasses import dataclass

import numpy as np

from ..errors import PLSError, check_choice
from ..responses.intervals import ratio
from ..solver.modes import SVD
from ..solver.settings import Settings
from ..solver.solution import Solution
from .refitting import with_components
from .sides import Side

SIGNS, PROCRUSTES = ALIGNMENTS = ("signs", "procrustes")
MIXED = 0.1  # the share of a component's Y weights that resamples give to another, from which the two are close

# What is read from a solution, besides each side's weights.
COEFFICIENTS, CORRELATIONS, OVERLAPS = "coefficients", "correlations", "overlaps"
Estimates = dict[Side | str, np.ndarray]


def can_rotate(settings: Settings) -> bool:
    return settings.mode is SVD and not settings.is_penalised


def check_alignment(align: str, settings: Settings) -> None:
    check_choice("align", align, ALIGNMENTS)
    if align == PROCRUSTES and not can_rotate(settings):
        raise PLSError(
            "align=procrustes is for PLS-SVD with no penalty. Other components depend on their order, "
            "and a rotation would undo their selection."
        )


def _correlations(solution: Solution, turn: np.ndarray) -> np.ndarray:
    """Responses × components: of Y with the X scores times `turn`."""
    assert solution.y.products is not None
    turn = turn[: solution.components]
    lengths = np.sqrt(np.maximum(np.vecdot(turn.T, turn.T @ solution.score_gram()), 0))
    return np.nan_to_num(ratio(solution.y.products @ turn, np.outer(solution.y.norms, lengths))).clip(-1, 1)


@dataclass(frozen=True, eq=False)
class Aligner:
    reference: Solution
    sides: list[Side]  # Y's is the last
    align: str
    shown: int  # the first so many of the reference's components are reported

    def _weights(self, side: Side, solution: Solution) -> np.ndarray:
        return with_components(side.part(solution).weights, self.reference.components)

    def _signs(self, solution: Solution, sides: list[Side]) -> np.ndarray:
        own = [np.vecdot(self._weights(side, solution).T, side.part(self.reference).weights.T) for side in sides]
        return np.where(sum(own) < 0, -1.0, 1.0)

    def _rotation(self, solution: Solution, overlaps: np.ndarray) -> np.ndarray:
        """For X's weights: times their singular values, turned as best fits Y's weights, over the full fit's."""
        left, _, right = np.linalg.svd(overlaps)
        strengths = with_components(solution.strengths[None], self.reference.components).T
        return strengths * (left @ right) / self.reference.strengths

    def __call__(self, solution: Solution) -> Estimates:
        """The Y weights are never rotated: the rotation is fitted to them, and would hide how much they vary."""
        *of_x, of_y = self.sides
        y_weights = self._weights(of_y, solution)
        overlaps = y_weights.T @ of_y.part(self.reference).weights
        found: Estimates
        if self.align == PROCRUSTES:
            signs, turn = self._signs(solution, [of_y]), self._rotation(solution, overlaps)
            found = {side: self._weights(side, solution) @ turn for side in of_x}
        else:
            signs = self._signs(solution, self.sides)
            found, turn = {side: self._weights(side, solution) * signs for side in of_x}, np.diag(signs)
        found[of_y] = y_weights * signs
        if solution.mode is SVD:
            found[CORRELATIONS], found[OVERLAPS] = _correlations(solution, turn), np.square(overlaps[: self.shown])
        found = {what: values[:, : self.shown] for what, values in found.items()}
        if not solution.mode.symmetric:
            found[COEFFICIENTS] = solution.coefficients()
        return found


def advice_on_close_components(overlaps: np.ndarray) -> list[str]:
    """From the mean squared products of the resamples' Y weights with those of the full fit."""
    mixed = np.argwhere(np.triu(overlaps + overlaps.T, 1) / 2 > MIXED) + 1
    if not len(mixed):
        return []
    return [
        f"Components {mixed[0, 0]} and {mixed[0, 1]} are so close that resamples mix them, which lowers their ratios. "
        'align="procrustes" (`align: procrustes` in a spec) takes that mixing out.'
    ]
