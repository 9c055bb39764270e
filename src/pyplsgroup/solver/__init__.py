"""The component loop, penalties, deflation and class rules: arrays in, arrays out."""
