"""How much data a sum covers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SampleSize:
    rows: int  # which bounds a rank
    weight: float  # the rows' total, which divides a mean

    @classmethod
    def of(cls, rows: int) -> "SampleSize":
        """For rows that all have weight 1."""
        return cls(rows, float(rows))

    @property
    def freedom(self) -> float:
        """What divides a variance. Weights count rows, unless they average under 1: then they are relative."""
        return self.weight - min(1.0, self.weight / self.rows) or self.weight

    def __add__(self, other: "SampleSize") -> "SampleSize":
        return SampleSize(self.rows + other.rows, self.weight + other.weight)
