"""Plots. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from .of_blocks import linked_features, linked_scores
from .of_correlations import biplot, correlation_circle, s_plot
from .of_features import coefficients, vip, weights
from .of_heatmaps import associations, correlation_heatmap, signature_heatmap
from .of_predictions import confusion, predicted, roc
from .of_resampling import alternatives, explained_variance, loss, permutation, stability, tuning, validation
from .of_risks import calibration, effects, kaplan_meier
from .of_samples import attention, orthogonal_scores, paired_scores, scores
from .of_trust import contributions, distances, intervals, reliability
from .of_values import network, values_by_class

__all__ = [
    "alternatives",
    "associations",
    "attention",
    "biplot",
    "calibration",
    "coefficients",
    "confusion",
    "contributions",
    "correlation_circle",
    "correlation_heatmap",
    "distances",
    "effects",
    "explained_variance",
    "intervals",
    "kaplan_meier",
    "linked_features",
    "linked_scores",
    "loss",
    "network",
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
    "values_by_class",
    "vip",
    "weights",
]
