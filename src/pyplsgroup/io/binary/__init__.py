"""Binary arrays and tables."""
