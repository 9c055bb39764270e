"""PLS of several blocks of X (DIABLO). Importing it registers its own task, fold, path and way of loading."""

from . import folds as folds
