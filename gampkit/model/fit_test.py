"""One test of whether data are what a model says."""

from typing import NamedTuple


class FitTest(NamedTuple):
    """A statistic's `value`, the most that it may be, and the likely `cause` if it is more."""

    name: str
    value: float
    limit: float
    cause: str

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.limit)

    def __repr__(self) -> str:
        verdict = "passed" if self.passed else f"FAILED, likely because {self.cause}"
        return f"<{self.name} {self.value:.3g}, limit {self.limit:.3g}: {verdict}>"
