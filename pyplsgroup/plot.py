"""Plots. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from .report.block_plots import linked_features, linked_scores
from .report.feature_plots import correlation_circle, weights
from .report.fit_plots import explained_variance, loss
from .report.heatmap import correlation_heatmap
from .report.orthogonal_plots import orthogonal_scores, s_plot
from .report.prediction_plots import confusion, predicted, roc
from .report.result_plots import permutation, stability, tuning, validation
from .report.sample_plots import attention, paired_scores, scores
from .report.trust_plots import contributions, distances, intervals, reliability

__all__ = [
    "attention",
    "confusion",
    "contributions",
    "correlation_circle",
    "correlation_heatmap",
    "distances",
    "explained_variance",
    "intervals",
    "linked_features",
    "linked_scores",
    "loss",
    "orthogonal_scores",
    "paired_scores",
    "permutation",
    "predicted",
    "reliability",
    "roc",
    "s_plot",
    "scores",
    "stability",
    "tuning",
    "validation",
    "weights",
]
