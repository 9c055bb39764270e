"""Clinical outcomes: a time to an event, or an event that happens or not.

The solver gets the residuals from a model of the covariates alone, and its prediction is X's score. The final model
sets that score beside the covariates. Y is the event, as 1 or 0, and a time goes with it as sample metadata.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ..data.chunks import Execution
from ..data.matrix import Matrix, Stage
from ..data.metadata import column_of
from ..data.sources import source_of
from ..data.study import SURVIVAL_TIME, Labels, Study, check_enough, class_numbers
from ..data.table import as_text
from ..errors import OptionError, PLSError, counted, listing
from ..parameters import Number
from ..preprocessing.covariates import Adjust, in_series
from ..preprocessing.design import BALANCED, Design
from ..preprocessing.levels import Levels
from ..preprocessing.recipe import Restorer
from ..preprocessing.step import Learnt, Step, Undo, has_shapes
from ..products.moments import Scale
from ..products.pool import BatchRows
from ..solver.prediction import Predictor
from .base import Figures, Measure, Outputs, Response, Spreads
from .classes import operating_point
from .concordance import EVENT, TIME, Brier, Concordance
from .intervals import Sample, column_means
from .likelihood import Bernoulli, Cohort, Likelihood, LinearPredictor, Maximum, PartialLikelihood, expit

EVENTS_PER_TERM = 10  # with fewer, the covariates' effects are overfitted
# The columns of a final model's outputs. The last is the survival at one time or, for a binary outcome, the share of
# the model's training rows that it calls events.
RISK, WITHOUT_X, SHARE = range(3)
MOVED = 1.6  # standard deviations over the folds, from simulations
LEARNT_THRESHOLD = re.compile(r"youden|(sensitivity|specificity)\((0?\.\d+)\)")


@dataclass(frozen=True)
class Threshold(Number):
    most: float = 1

    def check(self, name: str, value: object) -> None:
        if not isinstance(value, str):
            super().check(name, value)
        elif not LEARNT_THRESHOLD.fullmatch(value):
            raise PLSError(f"{name} is a probability, youden, sensitivity(0.9) or specificity(0.9), not {value!r:.60}.")


def learn_cut(threshold: float | str, eta: np.ndarray, cohort: Cohort) -> float:
    """The log odds from which a row is called an event. It lies midway between two rows."""
    if not isinstance(threshold, str):
        with np.errstate(divide="ignore"):
            return float(np.clip(np.log(threshold) - np.log1p(-threshold), -1e300, 1e300))
    values, ranks = np.unique(eta, return_inverse=True)
    cuts = np.concatenate([values[:1] - 1, (values[1:] + values[:-1]) / 2, values[-1:] + 1])
    sides = (cohort.events, 1 - cohort.events)
    missed, specificity = (
        np.append(0, np.bincount(ranks, cohort.weights * own).cumsum()) / (cohort.weights @ own) for own in sides
    )
    if threshold == "youden":
        return float(cuts[np.argmax((specificity - missed).round(12))])
    rule, share = threshold.rstrip(")").split("(")
    wanted = min(1.0, float(share) * (1 + 1 / sides[rule == "specificity"].sum())) - 1e-12  # so that new rows reach it
    return float(cuts[1 - missed >= wanted][-1] if rule == "sensitivity" else cuts[specificity >= wanted][0])


class NullModel(NamedTuple):
    """Of the covariates alone."""

    predictor: LinearPredictor
    residuals: np.ndarray
    mean: float  # of the residuals
    slope: float  # to first order, the change in risk that would move the expected residual by 1


def _replaced(chunk: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    return residuals[:, None]


@dataclass(frozen=True)
class Residuals(Step):
    """Undone, it gives the linear predictor: at first that of the `NullModel`, and in the end the final model's."""

    covariates: Sequence[str]
    study: str | None
    has_times: bool
    name = "residuals"
    learns = ("null", "null_intercepts", "coefficients", "intercepts", "mean", "slope")
    mixes_rows = has_batch_form = True

    def levels(self, rows: Matrix) -> Learnt:
        found = Adjust(self.covariates).learn_levels(rows)
        return found if self.study is None else found | {"studies": Levels.of(rows, self.study).names}

    def terms(self, learnt: Learnt) -> list[str]:
        """The names of the covariates' columns. Each level is set against the first."""
        names = []
        for k, name in enumerate(map(column_of, self.covariates)):
            levels = learnt.get(f"levels{k}")
            names += [name] if levels is None else [f"{name}={level}" for level in levels[1:]]
        return names

    def cohort(self, learnt: Learnt, rows: Matrix, events: np.ndarray | None = None) -> Cohort:
        """For rows of X or of Y. Without `events`, it serves only to predict."""
        zeros, studies = np.zeros(len(rows)), np.zeros(len(rows), int)
        if self.study is not None:
            studies = (own := Levels.of(rows, self.study)).among(learnt["studies"])[own.codes]
        times = rows.metadata[SURVIVAL_TIME] if self.has_times and events is not None else zeros
        terms, count = Adjust(self.covariates).matrix(learnt, rows), len(learnt.get("studies", [0]))
        return Cohort(
            zeros if events is None else events.astype(float), times, studies, rows.row_weights(), terms, count
        )

    def cohort_of(self, study: Study, learnt: Learnt | None = None) -> Cohort:
        """A permuted response has brought its own covariates."""
        rows = replace(study.x, metadata=study.y.metadata or study.x.metadata)
        return self.cohort(self.levels(rows) if learnt is None else learnt, rows, study.y[:][:, 0])

    def likelihood(self, cohort: Cohort) -> Likelihood:
        return PartialLikelihood(cohort) if self.has_times else Bernoulli(cohort)

    def null_model(self, cohort: Cohort) -> NullModel:
        if not cohort.events.any() or (cohort.events.all() and not self.has_times):
            lacking = "row without the event" if cohort.events.any() else "event"
            raise PLSError(f"A training fold has no {lacking}. There are too few to hold any out in this way.")
        likelihood, shares = self.likelihood(cohort), cohort.weights / cohort.weights.sum()
        maximum = Maximum(likelihood)
        expected = likelihood.expected(maximum.eta)
        residuals = likelihood.residuals(expected)
        change = shares @ (residuals * (cohort.events - expected))
        return NullModel(maximum.predictor, residuals, shares @ residuals, 1 / change if change > 0 else 0.0)

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        learnt = self.levels(block)
        null = self.null_model(self.cohort(learnt, block, block[:][:, 0]))
        learnt |= {"null": null.predictor.coefficients, "null_intercepts": null.predictor.intercepts}
        return learnt | vars(null.predictor) | {"mean": np.array([null.mean]), "slope": np.array([null.slope])}

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        """Cox's residuals take the baseline hazard from the rows themselves."""
        cohort = self.cohort(learnt, block, block[:][:, 0])
        likelihood, eta = self.likelihood(cohort), LinearPredictor(learnt["null"], learnt["null_intercepts"])(cohort)
        return Stage(_replaced, per_row=likelihood.residuals(likelihood.expected(eta)))

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        eta = LinearPredictor(learnt["coefficients"], learnt["intercepts"])(self.cohort(learnt, rows))[:, None]
        return Undo(factor=np.broadcast_to(learnt["slope"], eta.shape), shift=eta - learnt["slope"] * learnt["mean"])

    def in_batch(self, rows: BatchRows) -> Undo:
        cohort, own = self.cohort(self.levels(rows.block), rows.block, rows.block[:][:, 0]), rows.own()
        factor, shift = np.empty(own.shape), np.empty(own.shape)
        for m, order in enumerate(rows.resamples.permutation_indices):
            trained = np.repeat(np.arange(len(order)), rows.resamples.counts[m])
            null = self.null_model(cohort.take(order[trained]))
            own[m, trained, 0], factor[m] = null.residuals, null.slope
            shift[m, :, 0] = null.predictor(cohort)[order] - null.slope * null.mean
        return Undo(factor=factor, shift=shift)

    def words(self, block: str, learnt: Learnt) -> str:
        return self.prose().replace("taking", "the outcome replaced by", 1)

    def prose(self) -> str:
        model = "its deviance residuals from a Cox model" if self.has_times else "its residuals from a logistic model"
        terms = f"of {in_series(self.covariates)}" if self.covariates else "with no covariate"
        return f"taking {model} {terms}" + (
            "" if self.study is None else f", with a baseline for each {column_of(self.study)}"
        )

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        terms, studies = len(self.terms(learnt)), len(learnt.get("studies", [0]))
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("mean", "slope", "events", "effect"), (1,))
        shapes |= dict.fromkeys(("null", "coefficients", "errors"), (terms,))
        shapes |= dict.fromkeys(("null_intercepts", "intercepts"), (studies,))
        times = learnt.get("times", np.zeros(0)).size
        shapes |= (
            {"times": (times,), "hazards": (studies, times), "follow_up": (studies,)}
            if self.has_times
            else {"cut": (1,)}
        )
        return has_shapes(learnt, shapes, [name for name in learnt if name.startswith(("levels", "studies"))])


def final_model(step: Residuals, cohort: Cohort, scores: np.ndarray) -> Maximum:
    """Its last term is X's score, each row's from a fit without that row. One that points the wrong way is left out."""
    found = Maximum(step.likelihood(cohort.with_term(scores)))
    return found if found.predictor.coefficients[-1] > 0 else Maximum(step.likelihood(cohort.with_term(0 * scores)))


def for_studies(hazards: np.ndarray, studies: np.ndarray) -> np.ndarray:
    """Each row's baseline, from those of the studies. A new or unfitted study has the mean of the rest."""
    return np.vstack([hazards, column_means(hazards)])[studies]


def _label_of(value: object) -> str:
    text = str(as_text(np.array([value]))[0]).lower().removesuffix(".0")
    return {"false": "0", "true": "1"}.get(text, text)


@dataclass(frozen=True)
class Outcome(Response):
    """Held-out truth has the columns EVENT, TIME and STUDY."""

    noun = "outcome"
    is_outcome = True
    has_times: ClassVar[bool]

    def check(self, is_transformed: bool, design: Design) -> None:
        if is_transformed:
            raise OptionError(
                "An event takes no transform, so transform.y (y_transform) does not apply.", "transform.y"
            )
        if design.subject is not None:
            raise OptionError(
                "multilevel takes each subject's mean off its rows, which leaves nothing of that subject's risk. "
                "To keep a subject's rows together in validation, use `by`.",
                "multilevel",
            )
        if design.weights == BALANCED:
            raise OptionError(
                "weights=balanced would overstate every risk. To find more of a rare event, lower the `threshold`.",
                "weights",
            )

    def step(self, design: Design) -> Residuals:
        return Residuals(design.covariates, design.study, self.has_times)

    def steps(self, transforms: tuple[Step, ...], missing: str, design: Design, scale: Scale) -> tuple[Step, ...]:
        return (self.step(design),)

    def _event_last(self, labels: np.ndarray, name: str) -> np.ndarray:
        """From the one or two labels that the rows have: that of no event, and that of the event."""
        raise NotImplementedError

    def coded(self, study: Study, known: np.ndarray | None = None) -> Study:
        if study.labels is None:
            return study
        classes, codes, name = study.labels.classes, np.asarray(study.labels.codes), study.y.name
        sizes = np.bincount(codes + 1, minlength=len(classes) + 1)[1:]
        if known is None and np.count_nonzero(sizes) <= 2:
            known = self._event_last(classes[sizes > 0], name)
        pair = classes[np.argsort(-sizes, kind="stable")[:2]] if known is None else known
        places = class_numbers(pair, classes)
        for k in np.flatnonzero(places < 0):  # TRUE for 1, say
            places[k] = next((j for j in (0, 1) if _label_of(pair[j]) == _label_of(classes[k])), -1)
        if (is_other := np.append(places < 0, False)[codes]).any():
            row = int(is_other.argmax())
            raise PLSError(
                f"An event has two values, but besides {listing(pair)} there is {str(classes[codes[row]])!r}, first at "
                f"{study.y.place(row)}. Correct it, or leave such rows out with `where`."
                + " For one kind of event, write a condition, as in Surv(time, status == dead)."
                * self.has_times
            )
        events = np.append(places, np.nan)[codes]
        y = Matrix(events[:, None], name, pd.Index(["risk"]), study.x.sample_ids)
        return replace(study, y=y, y_sources=[source_of(y, "Y")], labels=None, outcomes=known, vector=True)

    def check_study(self, study: Study, design: Design) -> None:
        step, events = self.step(design), study.y[:][:, 0]
        if np.isnan(events).any():
            what = "time or event" if self.has_times else "outcome"
            raise PLSError(
                f"{counted(int(np.isnan(events).sum()), 'row')} with a missing {what}, the first at "
                f"{study.y.place(int(np.isnan(events).argmax()))}. Fit with missing=drop to leave such rows out."
            )
        if not events.any() or (events.all() and not self.has_times):
            raise PLSError(
                f"{study.y.name} has {'only events' if events.any() else 'no event'}, so there is no risk to model."
            )
        learnt = step.levels(study.x)
        cohort = step.cohort_of(study, learnt)
        for k, label in enumerate(learnt.get("studies", ())):
            if not (own := events[cohort.studies == k]).any() or (own.all() and not self.has_times):
                raise OptionError(
                    f"{column_of(str(design.study))} {str(label)!r} has {'only events' if own.any() else 'no event'}, "
                    "so its baseline has no estimate. Leave it out with `where`, or merge it with another.",
                    "study",
                )
        if (runaway := Maximum(step.likelihood(cohort)).runaway) is not None and len(runaway):
            term = cohort.terms[:, runaway.argmax()]
            furthest = int(np.abs(term - np.median(term)).argmax())
            raise OptionError(
                f"The covariate {step.terms(learnt)[runaway.argmax()]!r} separates the outcome, as for "
                f"{study.x.place(furthest)}, so its effect has no finite estimate. "
                "Leave it out or, if a level is rare, merge that with another.",
                "adjust",
            )

    def truth(self, study: Study, design: Design) -> np.ndarray:
        rows = replace(study.x, metadata=study.y.metadata or study.x.metadata)
        times = rows.metadata[SURVIVAL_TIME] if self.has_times else np.zeros(len(study))
        studies = np.zeros(len(study)) if design.study is None else Levels.of(rows, design.study).codes
        return np.column_stack([study.y[:][:, 0], times, studies])

    def outputs(self, predictor: Predictor, scores: np.ndarray, restorer: Restorer) -> Outputs:
        return Outputs(restorer(predictor.responses(scores)))

    def measure(self, name: str | None, study: Study, variances: Callable[[], np.ndarray]) -> Measure:
        return Brier(name) if name == "brier" else Concordance(self.measures[0])

    def figures(self, truth: np.ndarray, outputs: Outputs, weights: np.ndarray | None, spread: Spreads) -> Figures:
        """It has none but its measures."""
        return Figures({}, {})

    def shares(self, final: Maximum, risks: np.ndarray, studies: np.ndarray, horizon: float) -> np.ndarray:
        """The column SHARE of some rows' outputs."""
        raise NotImplementedError

    def predicted(self, names: pd.Index, outputs: Outputs) -> dict[str, np.ndarray]:
        """The columns of a table that need no truth."""
        return dict(zip(("risk", "risk_without_x"), outputs.values.T, strict=False))

    def cut(self, final: Maximum) -> float | None:
        """The risk from which a row is called an event, if any is."""
        return None

    def kept(self, final: Maximum) -> Learnt:
        """What a prediction needs besides the coefficients."""
        raise NotImplementedError

    def scarcity(self, cohort: Cohort) -> list[str]:
        events, terms = int(cohort.events.sum()), cohort.terms.shape[1]
        fewest = events if self.has_times else min(events, len(cohort.events) - events)
        if fewest >= EVENTS_PER_TERM * terms:
            return []
        few = counted(events, "event") if fewest == events else f"{counted(fewest, 'row')} without the event"
        return [
            f"There are too few events for the covariates: {few} for {counted(terms, 'term')}, where "
            f"{EVENTS_PER_TERM} for each is usual. Their effects are overfitted, so adjust for fewer."
        ]


class Survival(Outcome):
    measures = ("cindex",)
    suffix = "-Cox"
    has_times = True

    def _event_last(self, labels: np.ndarray, name: str) -> np.ndarray:
        values = sorted(map(_label_of, labels))
        if values == ["1", "2"]:
            return np.array([1, 2])
        if set(values) <= {"0", "1"}:
            return np.array([0, 1])
        raise PLSError(
            f"An event is 0 or 1, false or true, or 1 or 2, but {name} has {listing(labels)}. "
            f"Say which it is, as in Surv(time, status == {labels[-1]})."
        )

    def coded(self, study: Study, known: np.ndarray | None = None) -> Study:
        """An estimator's y has two columns of numbers."""
        if study.outcomes is not None:
            return study
        if study.labels is None:
            if study.y.shape[1] != 2:
                raise PLSError(f"y needs two columns, the time and then the event, and has {study.y.shape[1]}.")
            times, events = study.y[:].astype(float).T
            distinct = np.unique(events[~np.isnan(events)])
            labels = Labels(distinct, np.where(np.isnan(events), -1, np.searchsorted(distinct, events)))
            study = replace(
                study, x=replace(study.x, metadata={**study.x.metadata, SURVIVAL_TIME: times}), labels=labels
            )
        given = study.x.metadata[SURVIVAL_TIME]
        times = pd.to_numeric(given, errors="coerce").astype(float)
        if (is_bad := pd.notna(given) & ~((times >= 0) & (times < np.inf))).any():
            row = int(is_bad.argmax())
            shown = f"negative ({times[row]:g})" if times[row] < 0 else repr(str(given[row]))
            raise PLSError(f"A survival time is a number of at least 0, but it is {shown} for {study.x.place(row)}.")
        assert study.labels is not None
        labels = Labels(study.labels.classes, np.where(np.isnan(times), -1, np.asarray(study.labels.codes)))
        x = replace(study.x, metadata={**study.x.metadata, SURVIVAL_TIME: times})
        return super().coded(replace(study, x=x, labels=labels), known)

    def shares(self, final: Maximum, risks: np.ndarray, studies: np.ndarray, horizon: float) -> np.ndarray:
        assert isinstance(final.likelihood, PartialLikelihood)
        hazards = final.likelihood.baselines(final.eta, np.array([horizon]))
        studies = np.where(np.isin(studies, final.likelihood.cohort.studies), studies, -1)
        return np.exp(-for_studies(hazards, studies)[:, 0] * np.exp(risks))

    def kept(self, final: Maximum) -> Learnt:
        assert isinstance(final.likelihood, PartialLikelihood)
        cohort = final.likelihood.cohort
        times = np.unique(np.append(0, cohort.times[cohort.events > 0]))
        follow_up = np.array([own.times[-1] for own in final.likelihood.sets.values()])
        return {
            "times": times,
            "hazards": np.nan_to_num(final.likelihood.baselines(final.eta, times)),
            "follow_up": follow_up,
        }

    def columns(self, names: pd.Index, truth: np.ndarray, outputs: Outputs) -> dict[str, np.ndarray]:
        return {"time": truth[:, TIME], "event": pd.array(truth[:, EVENT], "Int64").to_numpy()} | self.predicted(
            names, outputs
        )


@dataclass(frozen=True)
class Binomial(Outcome):
    """With no `event`, it is the later of the two labels, as in scikit-learn."""

    event: object = None
    threshold: float | str = 0.5
    measures = ("auc", "brier")
    suffix = "-logistic"
    reads_labels = True
    has_times = False

    def _event_last(self, labels: np.ndarray, name: str) -> np.ndarray:
        check_enough(2, labels, name)
        if self.event is None:
            return labels
        place = class_numbers(labels, np.array([self.event]))[0]
        if place < 0 and _label_of(self.event) in (plain := list(map(_label_of, labels))):
            place = plain.index(_label_of(self.event))
        if place < 0:
            raise OptionError(f"event is {self.event!r}, but {name} has {listing(labels)}.", "event")
        return labels[[1 - place, place]]

    def shares(self, final: Maximum, risks: np.ndarray, studies: np.ndarray, horizon: float) -> np.ndarray:
        return np.mean(final.eta >= self.cut(final), keepdims=True)

    def cut(self, final: Maximum) -> float:
        return learn_cut(self.threshold, final.eta, final.likelihood.cohort)

    def kept(self, final: Maximum) -> Learnt:
        return {"cut": np.array([self.cut(final)])}

    def columns(self, names: pd.Index, truth: np.ndarray, outputs: Outputs) -> dict[str, np.ndarray]:
        codes = np.nan_to_num(truth[:, EVENT], nan=-1).astype(int)
        return {"observed": names.take(codes).where(codes >= 0).to_numpy()} | self.predicted(names, outputs)

    def predicted(self, names: pd.Index, outputs: Outputs) -> dict[str, np.ndarray]:
        risks = outputs.values[:, RISK]
        found = {} if outputs.classes is None else {"predicted": names.to_numpy()[outputs.classes]}
        found |= {f"probability_{names[0]}": expit(-risks), f"probability_{names[1]}": expit(risks)}
        return found | super().predicted(names, outputs)


def is_coded_as_event(labels: np.ndarray) -> bool:
    """Whether they are 0 and 1, or false and true."""
    return set(map(_label_of, labels)) <= {"0", "1"}


def with_moving_threshold(table: pd.DataFrame, sample: Sample, events: np.ndarray, values: np.ndarray) -> pd.DataFrame:
    """A cross-validated `operating_point`, widened by how far the folds' thresholds move it, as the model's will."""

    shares, ranks = values[np.unique(sample.folds, return_index=True)[1], SHARE], values[:, RISK].argsort().argsort()
    if len(shares) < 2:
        return table
    moved = pd.concat(
        [operating_point(sample, events, 1 * (ranks >= (1 - own) * len(ranks)))["estimate"] for own in shares], axis=1
    )
    margin, estimate = MOVED * moved.std(axis=1).fillna(0), table["estimate"]
    lower, upper = (
        estimate + sign * np.hypot(table[end] - estimate, margin) for sign, end in ((-1, "lower"), (1, "upper"))
    )
    return table.assign(lower=lower.clip(0, 1), upper=upper.clip(0, 1))
