"""The scikit-learn estimators, and the model file."""
