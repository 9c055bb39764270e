"""The final model of an outcome beside R's `survival` and `glm`, which get the same pre-validated scores."""

import numpy as np
import pytest

import pyplsgroup as pls
from pyplsgroup.r import bridge
from pyplsgroup.validation import prevalidation
from tests.helpers import close
from tests.methods.test_risk import COX, DATA, LOGISTIC

DESIGNS = {"": "", "weights=w": ", weights=w", "study=lab": "", "study=lab, weights=w": ", weights=w"}


@pytest.fixture
def in_r(monkeypatch, needs_r):
    """Fits a formula, and gives the model and a function that runs R code on its rows `d`."""
    needs_r("survival")
    seen, original = [], prevalidation.final_model
    monkeypatch.setattr(prevalidation, "final_model", lambda *given: seen.append(given) or original(*given))

    def fit(formula):
        model = pls.fit(formula, DATA)
        _, rows, scores = seen[-1]
        columns = np.column_stack([rows.times, rows.events, rows.studies, rows.weights, rows.terms, scores])

        def run(code, given=0.0):
            start = "library(survival); d <- setNames(data.frame(d), c('t', 'e', 'lab', 'w', 'age', 'sex', 's'))"
            function = bridge.evaluate(f"function(d, given) {{ {start}; unname({code}) }}")
            return bridge.from_r(function(bridge.to_r(columns), bridge.to_r(given)))

        return model, run

    return fit


@pytest.mark.parametrize("design", DESIGNS)
def test_cox_with_ties(in_r, design):
    model, run = in_r(f"{COX}, adjust=age + sex, {design}".rstrip(", "))
    strata = " + strata(lab)" * ("study" in design)
    fit = f"coxph(Surv(t, e) ~ age + sex + s{strata}, d{DESIGNS[design]}, eps=1e-11, model=TRUE)"
    effects, (coefficients, errors) = model.effects(), run(f"{{f <- {fit}; rbind(coef(f), sqrt(diag(vcov(f))))}}")
    close(effects["coefficient"][:2], coefficients[:2], 1e-8)
    close(effects["se"][:2], errors[:2], 1e-8)

    new = {name: table[:1] for name, table in DATA.items()}
    row, times = new["samples"].iloc[0], np.array([1.0, 4.5, 12])
    mean = run("c(weighted.mean(d$age, d$w), weighted.mean(d$sex, d$w), weighted.mean(d$s, d$w))")
    score = (
        model.predict(new)[0] + mean @ coefficients - [row["age"], row["sex"] == "M"] @ coefficients[:2]
    ) / coefficients[2]
    sex, lab = int(row["sex"] == "M"), "abc".index(row["lab"])
    frame = f"data.frame(age={row['age']:.17g}, sex={sex}, s={score:.17g}, lab={lab})"
    close(
        model.predict_survival(new, times).iloc[0],
        run(f"summary(survfit({fit}, {frame}), times=given)$surv", times),
        1e-8,
    )


@pytest.mark.parametrize("design", DESIGNS)
def test_logistic(in_r, design):
    model, run = in_r(f"{LOGISTIC}, adjust=age + sex, {design}".rstrip(", "))
    labs = " + factor(lab)" * ("study" in design)
    fit = f"suppressWarnings(glm(e ~ age + sex + s{labs}, binomial, d{DESIGNS[design]}, epsilon=1e-14))"
    coefficients, errors = run(f"t(coef(summary({fit}))[2:4, 1:2])")
    spread = run("sqrt(cov.wt(cbind(d$s), d$w)$cov[1])")
    close(model.effects()["coefficient"], [*coefficients[:2], coefficients[2] * np.ravel(spread)[0]], 1e-8)
    if "weights" not in design:  # for which ours are the sandwich's
        close(model.effects()["se"][:2], errors[:2], 1e-6)


def test_residuals_and_concordance_with_weights(in_r):
    model, run = in_r(f"{COX}, adjust=age + sex, weights=w, scale=FALSE")
    residuals = run("residuals(coxph(Surv(t, e) ~ age + sex, d, weights=w, eps=1e-11), 'deviance')")
    close(model.y_mean_, np.ravel(run("weighted.mean(given, d$w)", residuals)), 1e-8)

    samples, risks = DATA["samples"], model.predict(DATA)
    given = np.column_stack([samples[["days", "died", "w"]], risks])
    expected = run(
        "concordance(Surv(given[, 1], given[, 2]) ~ given[, 4], weights=given[, 3], reverse=TRUE)$concordance", given
    )
    close([model.score(DATA, samples[["days", "died"]], samples["w"])], np.ravel(expected))
