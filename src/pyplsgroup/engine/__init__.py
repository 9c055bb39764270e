"""Fitting a study, the fitted model, and the model file. Nothing here imports scikit-learn."""
