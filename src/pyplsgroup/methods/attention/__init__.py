"""PLS on the features that a small attention network learns."""
