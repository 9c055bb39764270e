"""The Lark grammar of formulas and spec files."""
