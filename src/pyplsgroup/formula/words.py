"""Text that remembers where it was written, so that any later error can point at it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..errors import PLSError, nearest

SHOWN = 110  # characters of a long line
SHOWN_AFTER = 30  # of those, how many start at the fault when the line's beginning is cut off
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
ORDINAL = "There is no model of ordered categories: use their ranks, or take them as classes or a factor()."
# What users ask for and is not there. No near spelling would be what they mean.
ABSENT = {
    **dict.fromkeys(["ordered", "asordered", "ordinal", "polr", "cumulative"], ORDINAL),
    "pca": "PCA is of one block, and has no response: write ~ X, method=PCA.",
    **dict.fromkeys(
        [
            "lda",
            "qda",
            "pcr",
            "ica",
            "ipca",
            "sipca",
            "nmf",
            "mca",
            "mfa",
            "pcoa",
            "mds",
            "rda",
            "asca",
            "umap",
            "tsne",
            "mofa",
            "rgcca",
            "o2pls",
            "kpls",
        ],
        "This package does not have that method. It has PLS in its regression, discriminant and two-block forms, "
        "CCA and PCA.",
    ),
    **dict.fromkeys(
        ["poisson", "quasipoisson", "negbin", "nb", "gamma", "multinomial", "quasibinomial", "weibull"],
        "There is no such family: only gaussian, binomial and cox. Counts can take transform.y=log1p, and several "
        "classes a -DA method.",
    ),
    **dict.fromkeys(
        ["ilr", "alr", "emsc", "osc", "combat", "vst", "rlog", "tmm", "voom", "boxcox", "loess"],
        "This package does not have that step. If it learns from the samples, applying it beforehand leaks into folds.",
    ),
}
IN_ADJUST = re.compile(r"\badjust\s*=[^=\n]*$", re.IGNORECASE)


class SpecError(PLSError):
    """An error that already shows its place."""


@dataclass(frozen=True)
class Span:
    """The characters from `start` up to `end` of `text`, which begins on line `first_line` of `origin`."""

    text: str
    start: int
    end: int
    origin: str = "formula"
    first_line: int = 1

    def error(self, message: str) -> SpecError:
        """The message, followed by the span's line with the span underlined."""
        line_start = self.text.rfind("\n", 0, self.start) + 1
        line_number = self.first_line + self.text.count("\n", 0, line_start)
        line = self.text[line_start:].partition("\n")[0].replace("\t", " ")
        column = self.start - line_start
        if len(line) > SHOWN:
            cut = max(0, column - (SHOWN - SHOWN_AFTER))
            line = line[cut : cut + SHOWN]
            column -= cut
        length = min(self.end - self.start, len(line) - column)
        underline = " " * column + "^" * max(1, length)
        return SpecError(f"{self.origin}, line {line_number}: {message.strip()}\n    {line}\n    {underline}")


class Word(str):
    """A string with its place in a formula or spec."""

    span: Span | None = None
    quoted = False

    @classmethod
    def at(cls, text: str, span: Span | None, quoted: bool = False) -> "Word":
        word = cls(text)
        word.span = span
        word.quoted = quoted
        return word


def span_of(place: object) -> Span | None:
    """Where a word or call was written. A value that came from Python has no span."""
    if isinstance(place, Span):
        return place
    span = getattr(place, "span", None)
    return span if isinstance(span, Span) else None


def first_span(*places: object) -> Span | None:
    """The span of the first place that has one."""
    for place in places:
        span = span_of(place)
        if span is not None:
            return span
    return None


def error_at(where: object, message: str) -> PLSError:
    """An error that underlines `where`, if it is known where that was written."""
    span = span_of(where)
    if span is None:
        return PLSError(message.strip())
    return span.error(message)


@contextmanager
def pointing_at(*places: object) -> Iterator[None]:
    """Show the first known place beside any error that has none."""
    try:
        yield
    except SpecError:
        raise
    except PLSError as error:
        raise error_at(first_span(*places), str(error)) from None


def plain_key(name: str) -> str:
    """Case, dots and underscores do not matter in the name of an option."""
    return name.lower().replace(".", "").replace("_", "")


def refuse_foreign_option(key: str, value: object) -> None:
    if plain_key(key) == "method" and isinstance(value, str) and plain_key(value).startswith("mint"):
        raise error_at(value, "MINT goes with any method: write method=sPLS-DA, study=batch, for example.")
    if plain_key(key) in FOREIGN_OPTIONS:
        raise error_at(key, f"{str(key)!r} is not an option. {FOREIGN_OPTIONS[plain_key(key)]}")


def not_a_choice(word: object, shown: str, choices: Iterable[str]) -> str:
    key = plain_key(str(word)).replace("-", "").removeprefix("block")
    advice = ABSENT.get(key) or ABSENT.get(key.removesuffix("da")) or nearest(word, choices)
    return f"{shown} is not a valid value here. {advice}"


def not_a_term(function: str) -> str:
    """For a call among the terms of a formula."""
    start = f"There is no {function}() in a formula."
    if plain_key(function) in ABSENT:
        return f"{start} {ABSENT[plain_key(function)]}"
    if function in ("strata", "cluster", "frailty"):
        return f"{start} For a baseline in each stratum, write study=column. To keep rows together, use `by`."
    if function == "cbind":
        return f"{start} Join responses with `+`. A binomial response has a row for each trial."
    return f"{start} Its only functions are Surv() and factor(). {TRANSFORM} Anything else goes in a column of its own."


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
