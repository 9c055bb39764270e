"""The Parameters section of the functions that validate a model."""

from ..runtime.docstrings import parameters_from

PARAMETERS = """
model : str, estimator or Pipeline
    A formula, or a scikit-learn estimator or pipeline, which need not be fitted and is not changed.
data : mapping, DataFrame, array-like or path
    With a formula, what its names stand for, as in `fit`. With an estimator, X.
y : array-like, optional
    With an estimator, the responses or classes.
n : int
    The number of subsamples, resamples or permutations to draw.
fraction : float, default 0.5
    The share of the samples, or of the subjects, in each subsample.
level : float, default 0.95
    The nominal level of the intervals.
align : {"signs", "procrustes"}, default "signs"
    How each resample's components are matched to the full fit's. For PLS-SVD with no penalty, "procrustes" rotates
    them, which gives components of similar strength far clearer ratios.
folds : int, "loo", str, array-like, splitter or list of (train, test), default 5
    The number of folds, which are stratified by class; leave-one-out; each row's fold, as a column's name with a
    formula or as a value per row; a scikit-learn splitter; or the rows themselves.
    With `study` in the model and no `by`, one study is left out at a time unless a number is given.
repeats : int, default 1
    How many times the folds are drawn.
by : str or array-like, optional
    Each row's subject, so that a subject's rows stay together: a column's name with a formula, or a value per row.
    By default, the model's `multilevel` subject, and any repeating column with a header such as subject or patient_id.
    "none" turns the latter off.
seed : int, optional
    For the random draws. By default the formula's `seed`, or 0.
measure : {"balanced_error", "error", "rmse", "r2", "correlation"}, optional
    What a model is judged by. By default "balanced_error" for classes, "rmse" for one response, "r2" for several,
    and "correlation" for symmetric methods.
rule : {"best", "1se"}, default "best"
    Whether tuning takes the best candidate, or the simplest within one standard error of it.
grid : mapping, optional
    With an estimator, the values to tune over, such as ``{"x_penalty__keep": [5, 10]}``, or a list of them for each
    component, such as ``[[4], [5, 10]]``. A formula uses ``tune(…)``.
**options
    With a formula, any of its options, with ``_`` for ``.``.
"""

documented = parameters_from(PARAMETERS)
