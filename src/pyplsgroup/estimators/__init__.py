"""scikit-learn's view of methods and models."""
