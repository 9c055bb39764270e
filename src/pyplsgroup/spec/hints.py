"""What users of R's packages write first, and the words for it here."""

import re

from .words import Span, error_at, plain_key

ADJUST = "To adjust for covariates, write adjust=age + sex."
MULTILEVEL = "For repeated measures, write multilevel=subject."
STUDY = "To standardise each study or batch alone, write study=batch."
TRANSFORM = "Steps are listed in order, as in transform.x=c(log2, snv)."
SECTION = "It is a setting of a spec's sections, as in validate(folds=5, by=subject)."

# Options of other packages, by their plain keys.
FOREIGN_OPTIONS = {
    **dict.fromkeys(["covariates", "covariate", "covars", "covar", "confounders", "confounds"], ADJUST),
    **dict.fromkeys(["subject", "subjects", "random", "paired", "repeated"], MULTILEVEL),
    **dict.fromkeys(["batch", "mint"], STUDY),
    **dict.fromkeys(["transform", "preprocess", "preprocessing"], TRANSFORM),
    **dict.fromkeys(["by", "folds"], SECTION),
    "logratio": "For centred log-ratios, write transform.x=clr, or clr(1) to add 1 to counts that have zeros.",
    "nearzerovar": "To filter columns, write transform.x=present(0.1) or variable(1000).",
    "sampleweight": "Name a column of weights, as in weights=w.",
    "classweight": "To weight the classes equally, write weights=balanced.",
    "indblockx": "Groups follow the block and a bar, as in y ~ X | cuts(20, 40).",
    "indblocky": "Groups follow the block and a bar, as in Y | cuts(20, 40) ~ X.",
}

IN_ADJUST = re.compile(r"\badjust\s*=[^=\n]*$", re.IGNORECASE)


def refuse_foreign_option(key: str, value: object) -> None:
    if plain_key(key) == "method" and isinstance(value, str) and plain_key(value).startswith("mint"):
        raise error_at(value, "MINT goes with any method: write method=sPLS-DA, study=batch, for example.")
    if plain_key(key) in FOREIGN_OPTIONS:
        raise error_at(key, f"{str(key)!r} is not an option. {FOREIGN_OPTIONS[plain_key(key)]}")


def about_samples(column: str) -> str:
    """The things that a column of the sample sheet can be for."""
    return (
        f"Write multilevel={column} to take each subject's mean off its rows, study={column} to standardise each "
        f"batch alone, or adjust={column} for a covariate. In validation, by={column} keeps a subject's rows together."
    )


def syntax_hint(fault: Span) -> str:
    """Advice for the text at which parsing stopped, or nothing."""
    before, rest = fault.text[: fault.start][-1000:], fault.text[fault.start :][:1000]
    if IN_ADJUST.search(before):
        if rest.startswith(("*", ":", "^")):
            return "There are no interactions or powers: put such a covariate in a column of its own."
        if rest[:1] in ("~", "(", ",", "\n", ""):  # adjust=~age, adjust=(age + sex), or adjust=age, sex
            return ADJUST
    return ""
