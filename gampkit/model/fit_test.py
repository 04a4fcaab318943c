"""One test of whether data are what a model says."""

from typing import NamedTuple

RARE = 1e-6  # the chance that clean data fail a test with a known law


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


def first_cause(specific: list[FitTest], vague: list[FitTest]) -> list[FitTest]:
    """All the tests. A fault that a specific one names upsets the others too, so they then take its cause."""
    cause = next((test.cause for test in specific if not test.passed), None)
    return [test._replace(cause=cause) if cause and not test.passed else test for test in specific + vague]
