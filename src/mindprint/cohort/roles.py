"""Which columns of the participants table say how people are related, and what may confound."""

from dataclasses import dataclass

# Switches a role off, where mindprint would otherwise look for its column.
NONE = "none"


@dataclass(frozen=True)
class Roles:
    """`person` is a column that repeats the id of people who have several rows."""

    family: str | None = None
    site: str | None = None
    covariates: tuple[str, ...] = ()
    person: str | None = None

    @property
    def confounds(self) -> tuple[str, ...]:
        """The covariates, and then the site."""
        return self.covariates if self.site is None else (*self.covariates, self.site)
