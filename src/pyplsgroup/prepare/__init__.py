"""The steps that are learnt from training rows and applied to each chunk on its way to a route."""
