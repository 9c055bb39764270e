"""Plots. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from .of_blocks import linked_features, linked_scores
from .of_features import coefficients, correlation_circle, correlation_heatmap, s_plot, signature_heatmap, vip, weights
from .of_results import confusion, explained_variance, loss, permutation, predicted, roc, stability, tuning, validation
from .of_samples import attention, orthogonal_scores, paired_scores, scores
from .of_trust import contributions, distances, intervals, reliability

__all__ = [
    "attention",
    "coefficients",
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
    "signature_heatmap",
    "stability",
    "tuning",
    "validation",
    "vip",
    "weights",
]
