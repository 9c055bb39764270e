"""The Parameters and Attributes sections of the estimators' docstrings."""

import inspect
from collections.abc import Callable, Collection
from typing import TypeVar

from ..runtime.docstrings import parameters_from

Kind = TypeVar("Kind", bound=type)

PARAMETERS = """
n_components : int, default 2
    The number of components. If the data hold fewer, the fit stops there with a warning.
x_penalty : Lasso, GroupLasso, SparseGroupLasso or SubgroupLasso, optional
    What selects columns or groups of X. By default every column is kept.
y_penalty : Lasso, GroupLasso, SparseGroupLasso or SubgroupLasso, optional
    The same for Y.
x_groups : array-like or mapping, optional
    A label per column of X, a feature → group mapping, or a group → features mapping. Groups may overlap.
    Without a group penalty they serve only in reports.
y_groups : array-like or mapping, optional
    The same for Y.
x_subgroups : array-like or mapping, optional
    Subgroups within the groups of X, for `SubgroupLasso`.
y_subgroups : array-like or mapping, optional
    The same for Y.
x_standalone : list of str, optional
    Columns of X that are never dropped for being in no group. Each is then a group of its own.
y_standalone : list of str, optional
    The same for Y.
ungrouped : {"keep", "drop"}, optional
    Whether a column that is in no group becomes a group of its own, or is left out with weight 0. By default it is
    left out under a group penalty, and kept otherwise.
group_size : pair of int, optional
    The smallest and the largest group to use, counting the columns that the data have. By default, every group.
blocks : array-like or mapping, optional
    A block's name for each column of X, or each block's number of columns. If X is a mapping, by default all its
    entries are blocks, and a list says which are.
design : float or table, default 1
    The link between the blocks of X, from 0 to 1: one number, or a symmetric table. Each is linked to Y by 1.
vote : {"weighted", "majority", "average"}, default "weighted"
    How the blocks' answers become one: by their weights, by counting them, or by the mean of their predictions.
ortho : int, optional
    For OPLS, the number of components that are orthogonal to Y. They follow the predictive ones, of which there is one
    for each response, or one fewer than the classes, so `n_components` is not needed.
x_ridge : float, default 0
    Added to the diagonal of the covariance of X.
y_ridge : float, default 0
    The same for Y.
discriminant : bool, default False
    Whether y holds classes.
distance : {"max", "centroid", "mahalanobis"}, default "max"
    How a class is chosen: by the largest predicted indicator, or by the nearest class centroid of the scores.
event : str or int, optional
    The label that is the event. By default the second of `classes_`, such as 1 or True.
threshold : float or str, default 0.5
    The probability from which a row is called an event. "youden", "sensitivity(0.9)" and "specificity(0.9)" learn it
    from held-out rows.
x_recon : float, optional
    α, the weight on reconstructing X. By default 0.1·‖Y‖²/‖X‖² or, in attention PLS, 0.1 × responses / features learnt.
y_recon : float, default 1
    β, the weight on reconstructing Y.
diagonal : bool, default False
    Whether D is diagonal, which needs `n_components` no larger than the rank of Y.
attention : {"softmax", "linear", "none"}, default "softmax"
    The kind of self-attention. "none" leaves the feed-forward network alone.
decoder : bool, default False
    Whether to add cross-attention from the first prediction.
context : int, default 256
    The number of training rows that are stored, for each row to attend to.
epochs : int, default 200
    The most passes over the rows. Training stops once the error on rows set aside stops falling.
random_state : int, default 0
    The seed for the start, the context and the mini-batches.
scale : bool or "pareto", default True
    True divides each centred column by its standard deviation, and "pareto" by the root of that. False only centres.
x_transform : str or list of str, optional
    Steps applied to X in order, such as "log2" or ["savgol(11, 2, deriv=1)", "snv"], in fitting and in predicting.
y_transform : str or list of str, optional
    The same for a numeric Y. A single response is predicted in its own units.
adjust : str or list of str, optional
    Columns of X that are covariates. They are regressed out of the other columns, and out of a numeric Y.
multilevel : str, optional
    The column of X that names the subject, whose mean is taken off its rows.
study : str, optional
    The column of X that names the study or batch, each of which is standardised alone.
weights : str, optional
    The column of X that holds the rows' weights, or "balanced" to give every class the same total.
missing : {"error", "drop", "mean", "median", "low", "knn", "lowrank"}, default "error"
    Whether to refuse missing values, to leave out their rows, or how to fill them in from the training rows.
tol : float
    The tolerance at which iteration stops. By default 1e-6 or, in gradient PLS, 1e-5.
max_iter : int
    The most iterations. By default 500 for each component or, in gradient PLS, 2000 in all.
rules : {"sgPLS", "bigsgPLS"}, default "sgPLS"
    Which R package to follow where the two differ.
route : {"auto", "moments", "passes", "factored"}, optional
    How the products are formed; the model is the same up to rounding. By default, the fastest that fits in memory.
chunk_rows : int, optional
    The number of rows read at a time. By default it follows from the size of a row.
threads : int, optional
    The number of threads. By default, one for each core that the process may use.
device : {"cpu", "cuda"}, default "cpu"
    Where the moments are computed.
"""


ARGUMENTS = """
X : array-like, DataFrame, path or mapping
    Rows with the columns of the training X and any covariates, or a mapping of the formula's names.
y : array-like, DataFrame or path
    The responses or classes.
n_components : int, optional
    Use only the first so many components.
sample_weight : array-like, optional
    A weight for each row. A whole number counts as that many copies of the row.
"""
takes_rows = parameters_from(ARGUMENTS)


def documented(without: Collection[str] = ()) -> Callable[[Kind], Kind]:
    """A decorator that describes an estimator's parameters from its signature, and its attributes from its properties.

    `without` names the inherited attributes that do not apply to it.
    """

    def decorate(kind: Kind) -> Kind:
        attributes = []
        for name, member in inspect.getmembers(kind):
            is_fitted_attribute = isinstance(member, property) and name.endswith("_") and not name.startswith("_")
            if is_fitted_attribute and name not in without:
                type_name = member.fget.__annotations__["return"].__name__
                attributes.append(f"{name} : {type_name}\n    {member.__doc__}")
        return parameters_from(PARAMETERS, Attributes="\n".join(attributes))(kind)

    return decorate
