"""Plots. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from .report.feature_plots import correlation_circle, correlation_heatmap, explained_variance, loss, weights
from .report.result_plots import confusion, permutation, roc, stability, tuning, validation
from .report.sample_plots import attention, paired_scores, predicted, scores

__all__ = [
    "attention",
    "confusion",
    "correlation_circle",
    "correlation_heatmap",
    "explained_variance",
    "loss",
    "paired_scores",
    "permutation",
    "predicted",
    "roc",
    "scores",
    "stability",
    "tuning",
    "validation",
    "weights",
]
