"""Which columns of the participants table say how people are related, and what may confound."""

from dataclasses import dataclass

MOTION_COLUMNS = ("mean_fd", "func_mean_fd", "fd_mean")
SEX_COLUMNS = ("sex", "gender")
AGE_COLUMNS = ("age", "age_at_scan")


@dataclass(frozen=True)
class Roles:
    family: str | None = None
    site: str | None = None
    covariates: tuple[str, ...] = ()

    @property
    def confounds(self) -> tuple[str, ...]:
        """The covariates, and then the site."""
        return self.covariates if self.site is None else (*self.covariates, self.site)
