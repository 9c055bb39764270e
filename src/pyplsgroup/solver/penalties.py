"""The penalties. Each class is all that there is to say about one: a subclass with a `prefix` is a new method."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from ..data.groups import Groups
from ..errors import PLSError, nearest
from ..parameters import Count, Number, Option, Simpler, parameter, public
from . import thresholds

PENALTIES: dict[str, type["Penalty"]] = {}  # by the names that model files use

KEEP = Option(
    "keep{X}", Count(1), Simpler.SMALLER, per_component=True, use="the sparse and group methods, such as sPLS and gPLS"
)
ALPHA = Option("alpha.{x}", Number(0, 1), Simpler.LARGER, per_component=True, use="sgPLS and sgsPLS")
SUBGROUP = Option("subgroup.{x}", Number(0, 1), Simpler.LARGER, per_component=True, use="sgsPLS")
GROUP_PLS = (
    "Liquet B, Lafaye de Micheaux P, Hejblum BP, Thiébaut R (2016). Group and sparse group partial least square "
    "approaches applied in genomics context. Bioinformatics 32(1):35–42."
)


@dataclass(eq=False, repr=False)
class Penalty:
    """A rule for shrinking one block's weights. In an option's name, `{x}` and `{X}` stand for the block.

    A new penalty defines `shrink`. The built-in ones name a `kernel` instead, which does the same in compiled code.
    """

    keep: int | Sequence[int] | None = parameter(None, KEEP)

    prefix: ClassVar[str] = ""  # before PLS in a method's name
    kernel: ClassVar[int] = thresholds.NONE
    needs_groups: ClassVar[bool] = False  # if so, `keep` counts groups
    needs_subgroups: ClassVar[bool] = False
    in_prose: ClassVar[str] = ""  # for a methods paragraph, to follow "A"
    citation: ClassVar[str] = ""  # the paper to cite for it

    def __init_subclass__(cls) -> None:
        if "prefix" in vars(cls) or "shrink" in vars(cls):  # otherwise it behaves, and is stored, as its parent
            PENALTIES[cls.__name__] = cls
            cls.in_prose, cls.citation = vars(cls).get("in_prose", ""), vars(cls).get("citation", "")

    def shrink(self, a: np.ndarray, groups: Groups | None, values: dict[str, float]) -> np.ndarray:
        """S(a), for one component's `values` of the parameters. Group k is `a[pointer[k] : pointer[k + 1]]`."""
        raise NotImplementedError

    @classmethod
    def is_compiled(cls) -> bool:
        return cls.shrink is Penalty.shrink

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """The parameters by name, so that scikit-learn can clone and search a penalty.

        Parameters
        ----------
        deep : bool, default True
            Ignored; scikit-learn passes it.

        Returns
        -------
        dict
            Each parameter's value.
        """
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **params: object) -> Self:
        """Change parameters by name.

        Parameters
        ----------
        **params
            The new values.

        Returns
        -------
        self
            The penalty.
        """
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise PLSError(f"Invalid parameter {name!r} for {self!r}. {nearest(name, known)}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name, value in sorted(self.get_params().items()) if value is not None]
        return f"{type(self).__name__}({', '.join(given)})"


def stored_kind(penalty: Penalty) -> type[Penalty]:
    """The class that a model file names: the nearest one that says how it shrinks."""
    for kind in type(penalty).__mro__:
        if PENALTIES.get(kind.__name__) is kind:
            return PENALTIES[kind.__name__]
    raise PLSError(f"{type(penalty).__name__} is not a usable penalty: it defines no `shrink`.")


@public
class Lasso(Penalty):
    """Selects single columns (sPLS).

    Parameters
    ----------
    keep : int or sequence of int, optional
        The number of columns kept: one value, or one per component. By default, all.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.PLSR(2, x_penalty=pls.Lasso(keep=[3, 2])).fit(X, y)
    >>> (model.x_weights_ != 0).sum(axis=0).tolist()
    [3, 2]
    """

    prefix = "s"
    in_prose = "lasso penalty"
    citation = (
        "Lê Cao K-A, Rossouw D, Robert-Granié C, Besse P (2008). A sparse PLS for variable selection when integrating "
        "omics data. Statistical Applications in Genetics and Molecular Biology 7:35."
    )
    kernel = thresholds.LASSO


@public
class GroupLasso(Penalty):
    """Selects whole groups of columns (gPLS). The estimator needs the block's groups.

    Parameters
    ----------
    keep : int or sequence of int, optional
        The number of groups kept: one value, or one per component. By default, all.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> groups = list(range(10)) * 3  # ten measurements, each as a mean, an error and a worst value
    >>> model = pls.PLSDA(1, x_groups=groups, x_penalty=pls.GroupLasso(keep=2)).fit(X, y)
    >>> model.selected(by="group")["selected"].tolist()
    [3, 3]
    """

    prefix = "g"
    in_prose = "group lasso penalty"
    citation = GROUP_PLS
    kernel = thresholds.GROUP
    needs_groups = True


@public
@dataclass(eq=False, repr=False)
class SparseGroupLasso(Penalty):
    """Selects groups, and columns within them (sgPLS). The estimator needs the block's groups.

    Parameters
    ----------
    keep : int or sequence of int, optional
        The number of groups kept: one value, or one per component. By default, all.
    alpha : float or sequence of float
        From 0 (whole groups) to 1 (single columns): one value, or one per component. It must be given.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> groups = list(range(10)) * 3  # ten measurements, each as a mean, an error and a worst value
    >>> model = pls.PLSDA(1, x_groups=groups, x_penalty=pls.SparseGroupLasso(keep=2, alpha=0.9)).fit(X, y)
    >>> model.selected(by="group")["selected"].tolist()
    [2, 2]
    """

    alpha: float | Sequence[float] | None = parameter(None, ALPHA)

    prefix = "sg"
    in_prose = "sparse group lasso penalty"
    citation = GROUP_PLS
    kernel = thresholds.SPARSE_GROUP
    needs_groups = True


@public
@dataclass(eq=False, repr=False)
class SubgroupLasso(SparseGroupLasso):
    """Selects groups, and subgroups and columns within them (sgsPLS). The estimator needs groups and subgroups.

    Parameters
    ----------
    keep : int or sequence of int, optional
        The number of groups kept: one value, or one per component. By default, all.
    alpha : float or sequence of float
        The single columns' share of the penalty: one value, or one per component. It must be given.
    subgroup : float or sequence of float
        The subgroups' share, likewise. The two add up to at most 1, and the groups have the rest.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> groups = ["body"] * 4 + ["serum"] * 6
    >>> subgroups = ["person"] * 2 + ["build"] * 2 + ["lipids"] * 5 + ["sugar"]
    >>> penalty = pls.SubgroupLasso(keep=1, alpha=0.1, subgroup=0.8)
    >>> model = pls.PLSR(1, x_groups=groups, x_subgroups=subgroups, x_penalty=penalty).fit(X, y)
    >>> list(model.selected()["feature"])
    ['bmi', 'bp']
    """

    subgroup: float | Sequence[float] | None = parameter(None, SUBGROUP)

    prefix = "sgs"
    in_prose = "sparse group and subgroup lasso penalty"
    citation = (
        "Sutton M, Thiébaut R, Liquet B (2018). Sparse partial least squares with group and subgroup structure. "
        "Statistics in Medicine 37(23):3338–3356."
    )
    kernel = thresholds.SUBGROUP
    needs_subgroups = True
