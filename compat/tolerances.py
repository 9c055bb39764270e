"""What it means to agree with R. The package under test has no say in it."""

import numpy as np

# By R package, and whether the penalty is the sparse group one. R finds that penalty's λ by a rough root search,
# and bigsgPLS starts from an iterative SVD.
TOLERANCES = {
    ("stats", False): 1e-8,
    ("pls", False): 1e-8,
    ("mixOmics", False): 1e-8,
    ("sgPLS", False): 1e-8,
    ("sgPLS", True): 1e-5,
    ("bigsgPLS", False): 1e-7,
    ("bigsgPLS", True): 5e-4,
}
FAINT_WEIGHT = 1e-4  # bigsgPLS's root search can leave weights this small on a group that it drops


def tolerance(case):
    return TOLERANCES[case.package, case.sparse_group]


def signs(ours, theirs):
    """R leaves each component's sign open. These turn our columns to match its."""
    return np.where(np.einsum("ij,ij->j", ours, theirs) < 0, -1.0, 1.0)


def difference(ours, theirs):
    """The largest difference, as a share of R's largest entry. It is infinite if any value is not finite."""
    if not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        return np.inf
    gap, size = np.abs(ours - theirs).max(initial=0), np.abs(theirs).max(initial=0)
    return float(gap / size if size else gap)


def same_selection(ours, theirs, case):
    """Whether both sets of weights drop the same features."""
    dropped = theirs == 0
    if case.package == "bigsgPLS" and case.sparse_group:
        dropped |= (ours == 0) & (np.abs(theirs) < FAINT_WEIGHT)
    return np.array_equal(ours == 0, dropped)
