"""Supplying M = XᵀY and products with XᵀX and YᵀY, by interchangeable routes."""
