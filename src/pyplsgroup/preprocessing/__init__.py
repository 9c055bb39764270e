"""The steps, which are learnt from training rows, and the design."""
