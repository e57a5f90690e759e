"""A prediction from several sources: `Supervised`, where every model is a stack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mindprint.analyses.inputs import prepare, related_to_training
from mindprint.analyses.settings import PredictSettings
from mindprint.analyses.supervised import Candidate, Explaining, Part, Supervised
from mindprint.catalogue.cleaning import Cleaning
from mindprint.catalogue.features import Options
from mindprint.catalogue.recipes import Recipe, assemble
from mindprint.catalogue.stacks import assemble_for_table
from mindprint.cohort import Cohort
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError, listing
from mindprint.evaluate.table_checks import table_source
from mindprint.evaluate.targets import find_target
from mindprint.explain.sources import member_baseline, member_explainer, member_name
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.stack import Stack, as_sources
from mindprint.pipeline.stacking import LEAST_UNITS
from mindprint.samples.samples import Samples
from mindprint.samples.sources import Source, scan_sources, with_a_source
from mindprint.saving.borrowing import lent_source, with_lent_tables
from mindprint.saving.encoding import as_stored
from mindprint.saving.source_signatures import SourceSignatures
from mindprint.saving.trained import Lenders, TrainedModel

_ONE_SOURCE_ONLY = ("dominant", "isfc_group", "leak")


def with_sources(
    given: Cohort, cohort: Cohort, roles: Roles, settings: PredictSettings, lenders: Lenders
) -> tuple[Cohort, tuple[Source, ...]]:
    """The people who have a source, and the sources; none, for the scans of one task alone.

    `cohort` has the people who were chosen from the one that was `given`.
    """
    if not (cohort.tables or lenders or len(cohort.tasks) > 1):
        return cohort, ()
    for name in (name for name in _ONE_SOURCE_ONLY if getattr(settings, name)):
        raise InputError(
            f"--{name.replace('_', '-')} does not go with --table, --borrow or several tasks."
        )
    target = find_target(
        cohort, str(settings.target), settings.positive, settings.classes, settings.bins
    )
    tables = [
        table_source(cohort, name, target, roles, settings.hold_out) for name in cohort.tables
    ]
    lent = [lent_source(name, models, target, cohort) for name, models in lenders.items()]
    sources = (*scan_sources(cohort), *tables, *lent)
    if lenders:
        whole = prepare(given, settings.model_copy(update={"regions": None, "band": ()}))
        related = {
            name: related_to_training(models, given, cohort, settings)
            for name, models in lenders.items()
        }
        cohort = with_lent_tables(cohort, whole, lenders, cohort.units(roles.family), related)
    for source in sources:
        if (count := len(source.people(cohort))) < LEAST_UNITS:
            raise InputError(
                f"Only {count} of the {len(cohort)} people have {source.name}, which is too few "
                "to learn from. Leave that source out."
            )
    return with_a_source(cohort, sources), sources


@dataclass(frozen=True, eq=False)
class Stacked(Supervised):
    sources: Sequence[Source]
    lenders: Lenders

    def stack(
        self, recipe: Recipe, samples: Samples, options: Options, cleaning: Cleaning
    ) -> Stack:
        members = tuple(
            assemble(recipe, part.layout, options, cleaning)
            if source.kind == "scans"
            else assemble_for_table(recipe, part.layout[0], options, cleaning)
            for source, part in zip(self.sources, as_sources(samples).parts, strict=True)
        )
        return Stack((), None, members=members)

    def parts(self, main: Candidate, final: FittedPipeline) -> list[Part | None]:
        if not any(final.members):
            names = listing(source.name for source in self.sources)
            raise InputError(f"Too few people, of some class, have {names} to learn from.")
        samples = as_sources(main.samples)
        return [
            None
            if fitted is None
            else Part(own, Candidate(main.recipe, member, part), fitted, samples.X[:, place])
            for place, (own, member, part, fitted) in enumerate(
                zip(self._own, main.pipeline.parts, samples.parts, final.members, strict=True)
            )
        ]

    def explaining(self, candidate: Candidate) -> list[Explaining]:
        found = []
        samples = as_sources(candidate.samples)
        for place, (source, own) in enumerate(zip(self.sources, self._own, strict=True)):
            member = replace(candidate, pipeline=candidate.pipeline.parts[place])
            ((name, explainer, _, _),) = own.explaining(member)
            look = member_explainer(place, explainer, member.pipeline)
            name = member_name(name, source, self.sources)
            found.append(Explaining(name, look.explainer, look, samples.X[:, place] >= 0))
        return found

    def trained(self, main: Candidate, final: FittedPipeline, above_chance: str) -> TrainedModel:
        rows = self._final_rows
        places = range(len(self.sources))
        baselines = [member_baseline(final, main.samples, rows, place) for place in places]
        return replace(
            self._trained(
                main,
                as_stored(final.pipeline),
                np.concatenate(baselines),
                SourceSignatures.of(self.sources, self.cohort, main.samples.info.person[rows]),
                above_chance,
            ),
            sources=tuple(self.sources),
            lenders=self.lenders,
        )

    @cached_property
    def _own(self) -> list[Supervised]:
        """Each source's own people, on the same folds."""
        return [self._among(source) for source in self.sources]

    def _among(self, source: Source) -> Supervised:
        rows = source.people(self.cohort)
        return Supervised(
            source.own(self.cohort),
            self.settings,
            self.target.reordered(rows),
            self.scheme.among(rows),
            self.names.iloc[rows],
            columns=source.regions(self.cohort.regions),
        )
