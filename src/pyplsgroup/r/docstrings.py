"""The descriptions of the parameters that several of R's functions share."""

from ..runtime.docstrings import Documented, entries_of, fill

PARAMETERS = """
X, Y : array-like, data frame or path
    The two blocks, with a row per sample.
mode : {"regression", "canonical"}, default "regression"
    Whether Y is deflated by the X scores or by its own.
max_iter : int, default 500
    The most iterations for a component.
tol : float, default 1e-6
    The change in the X weights at which a component has converged.
ind_block_x : sequence of int
    The last column of each group of X but the final one, counting from 1.
ind_block_y : sequence of int, optional
    The same for Y. Without it, Y has no penalty.
alpha_x : float or sequence of float
    From 0 to 1: how much the columns within the kept groups of X are thinned.
upper_lambda : float, default 1e5
    In R, the bound of a root search. The roots are exact here, so it has no effect.
scale : bool, default True
    Whether to give each column unit variance. Columns are always centred.
folds : int or sequence of sequences of int, default 10
    The number of folds, or the rows of each, counting from 1.
validation : {"Mfold", "loo"}, default "Mfold"
    Use `folds`, or leave one row out at a time.
setseed : int, default 1
    It gives the folds that R gives.
progressBar : bool, default False
    It has no effect: a bar appears on a terminal when work is long.
X : array-like, data frame or path
    The predictors, with a row per sample.
Y : array-like or path
    Each sample's class. Classes are numbered in a Categorical's order, and otherwise sorted.
"""
ENTRIES = entries_of(PARAMETERS)


def documented(function: Documented) -> Documented:
    """Replace each marker in the docstring, such as `{max_iter}`, with that parameter's entry."""
    for name, entry in ENTRIES.items():
        fill(function, f"{{{name}}}", [entry])
    return function
