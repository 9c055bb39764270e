"""Runnable example specs."""
