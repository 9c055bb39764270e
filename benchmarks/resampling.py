"""Cross-validation, permutations and the bootstrap: python -m benchmarks.resampling [PART…]

The peers get the same folds. The data are simulated, in the shapes of typical studies.
"""

from functools import partial

import numpy as np

import pyplsgroup as pls

from .harness import main, race

RESAMPLES = 1000


def simulated(n, p, q=1):
    """Three latent variables, behind a tenth of X's columns and all of Y's."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(n, 3)) * [2, 1.5, 1]
    X, Y = rng.normal(size=(n, p)), rng.normal(size=(n, q))
    X[:, : p // 10] += latent @ rng.normal(size=(3, p // 10)) / 2
    return X, Y + latent @ rng.normal(size=(3, q))


def _ikpls():
    from ikpls.numpy import PLS

    return PLS(algorithm=1, ddof=1)


def _rmse(errors):
    return f"{np.sqrt(np.mean(np.square(errors))):.8f}"


def our_validation(shape, components, **scheme):
    work = partial(pls.cross_validate, pls.PLSR(components), *simulated(*shape), **scheme)
    return work, lambda result: f"{result.score:.8f}"


def ikpls_fast_validation(jobs):
    from ikpls.fast_cross_validation.numpy import PLS

    X, Y = simulated(618, 700)

    def work():
        def errors(truth, predicted):
            return predicted[-1] - truth

        return PLS(algorithm=2, ddof=1).cross_validate(X, Y, 20, np.arange(len(X)), errors, n_jobs=jobs, verbose=0)

    return work, lambda result: _rmse(list(result.values()))


def loo():
    contestants = {"pyplsgroup": partial(our_validation, (618, 700), 20, folds="loo")}
    for jobs in (1, 2):
        contestants[f"ikpls fast cross-validation, n_jobs={jobs}"] = partial(ikpls_fast_validation, jobs)
    race("Leave-one-out, 618 × 700, 20 components", contestants, "RMSE")


def ikpls_repeats():
    (X, Y), model = simulated(200, 20_000), _ikpls()
    folds = pls.cross_validate(pls.PLSR(1), X[:, :5], Y, folds=5, repeats=10).folds["fold"].to_numpy().reshape(10, -1)

    def work():
        errors = np.empty(folds.shape)
        for repeat, numbers in enumerate(folds):
            for test in numbers == np.arange(1, 6)[:, None]:
                model.fit(X[~test], Y[~test], 10)
                errors[repeat, test] = (model.predict(X[test])[-1] - Y[test])[:, 0]
        return errors

    return work, lambda errors: f"{np.sqrt(np.square(errors).mean(axis=1)).mean():.8f}"


def repeats():
    ours = partial(our_validation, (200, 20_000), 10, folds=5, repeats=10)
    contestants = {"pyplsgroup": ours, "a loop of ikpls fits": ikpls_repeats}
    race("5 folds × 10 repeats, 200 × 20,000, 10 components", contestants, "RMSE")


def _two_classes():
    """The shape of the sacurine study."""
    X, Y = simulated(183, 109)
    return X, (Y[:, 0] > np.sort(Y[:, 0])[99]).astype(int)


def our_permutations():
    work = partial(pls.permutation_test, pls.PLSDA(3), *_two_classes(), n=RESAMPLES, folds=7, measure="error")
    return work, lambda result: f"{result.null.mean():.2f}"


def ikpls_permutations():
    (X, y), model, rng = _two_classes(), _ikpls(), np.random.default_rng(0)
    tests = np.arange(len(y)) % 7 == np.arange(7)[:, None]

    def error(labels):
        wrong, Y = 0, np.eye(2)[labels]
        for test in tests:
            model.fit(X[~test], Y[~test], 3)
            wrong += np.sum(model.predict(X[test], 3).argmax(axis=1) != labels[test])
        return wrong / len(y)

    return lambda: [error(rng.permutation(y)) for _ in range(RESAMPLES)], lambda null: f"{np.mean(null):.2f}"


def permutations():
    contestants = {"pyplsgroup": our_permutations, "a loop of ikpls fits": ikpls_permutations}
    race("1,000 permutations × 7 folds of PLS-DA, 183 × 109, 3 components", contestants, "Mean null error")


def _singular(X, Y):
    X, Y = ((block - block.mean(axis=0)) / block.std(axis=0, ddof=1) for block in (X, Y))
    return np.linalg.svd(X.T @ Y / (len(X) - 1), full_matrices=False)


def our_singular_values():
    work = partial(pls.permutation_test, pls.PLSC(2), *simulated(100, 50_000, 8), n=RESAMPLES, folds="none")
    return work, lambda result: f"{result.null.mean():.0f}"


def numpy_singular_values():
    (X, Y), rng = simulated(100, 50_000, 8), np.random.default_rng(0)
    return lambda: [_singular(X, rng.permutation(Y)).S[0] for _ in range(RESAMPLES)], lambda n: f"{np.mean(n):.0f}"


def singular():
    contestants = {"pyplsgroup": our_singular_values, "a NumPy loop": numpy_singular_values}
    race("PLS-SVD, 100 × 50,000 against 8: 1,000 permutations", contestants, "Mean null singular value")


def our_bootstrap():
    work = partial(pls.bootstrap, pls.PLSC(2), *simulated(100, 50_000, 8), n=RESAMPLES)
    return work, lambda result: f"{result.x_weights['se'].to_numpy()[::2].mean():.5f}"


def numpy_bootstrap():
    """Standard errors alone, with no intervals."""
    (X, Y), rng = simulated(100, 50_000, 8), np.random.default_rng(0)

    def work():
        reference = _singular(X, Y).U[:, :2]
        sums, squares = np.zeros(reference.shape), np.zeros(reference.shape)
        for rows in rng.integers(len(X), size=(RESAMPLES, len(X))):
            u = _singular(X[rows], Y[rows]).U[:, :2]
            sums += u * np.sign((u * reference).sum(axis=0))
            squares += u * u
        return np.sqrt((squares - sums**2 / RESAMPLES) / (RESAMPLES - 1))

    return work, lambda errors: f"{errors[:, 0].mean():.5f}"


def bootstrap():
    contestants = {"pyplsgroup": our_bootstrap, "a NumPy loop": numpy_bootstrap}
    race("PLS-SVD, 100 × 50,000 against 8: 1,000 bootstraps", contestants, "Mean standard error")


if __name__ == "__main__":
    main(loo, repeats, permutations, singular, bootstrap)
