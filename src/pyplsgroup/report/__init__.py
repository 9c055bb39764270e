"""Plots, the results folder and the HTML page."""
