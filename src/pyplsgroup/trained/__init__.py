"""Gradient PLS and attention PLS, whose components are trained together."""
