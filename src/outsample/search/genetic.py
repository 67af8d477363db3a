"""A genetic algorithm, as a sampler for any Optuna study."""

from typing import Any
from zlib import crc32

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from outsample.core.arrays import Floats
from outsample.search.breeding import Breeding
from outsample.search.genes import gene
from outsample.search.roulette import ROULETTES, Roulette, fitness

Genome = dict[str, Any]


class GeneticSampler(BaseSampler):
    """Each `population` trials in a row are a generation, bred from the one before.

    A generation begins with the `elite` best genomes so far: by default a tenth of it, or one.
    Each other member takes a parent by `roulette`, crosses it with a second with chance
    `crossover`, and mutates each gene with chance `mutation`. Only complete trials breed.

    A genome depends on the seed, its trial's number and the results of earlier generations. So if
    each generation is told before the next is asked, the order of telling changes nothing.
    """

    def __init__(
        self,
        *,
        population: int = Breeding.population,
        crossover: float = Breeding.crossover,
        mutation: float = Breeding.mutation,
        elite: int | None = Breeding.elite,
        roulette: Roulette = Breeding.roulette,
        seed: int | None = None,
    ) -> None:
        self._breeding = Breeding(population, crossover, mutation, elite, roulette)
        self._entropy = np.random.SeedSequence(seed).entropy

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        if len(study.directions) > 1:
            raise ValueError("GeneticSampler ranks by one objective. For several, use NSGA-II.")
        space: dict[str, BaseDistribution] = {}
        for ancestor in self._ancestors(study, trial):
            space |= ancestor.distributions
        return space

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> Genome:
        if not (ancestors := self._ancestors(study, trial)):
            return {}
        place = trial.number % self._breeding.population
        if place < self._breeding.kept and (elite := _ranked(study, ancestors, place)):
            genome = elite.params
        else:
            latest = self._first_of_generation(ancestors[-1])
            parents = [ancestor for ancestor in ancestors if ancestor.number >= latest]
            genome = self._child(parents, fitness(_scores(study, parents)), self._rng(trial.number))
        return {name: value for name, value in genome.items() if name in search_space}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """For the first generation, and for a gene that a trial's parents did not have."""
        return gene(param_distribution).drawn(self._rng(trial.number, crc32(param_name.encode())))

    def _child(
        self, parents: list[FrozenTrial], fitnesses: Floats, rng: np.random.Generator
    ) -> Genome:
        breeding, spin = self._breeding, ROULETTES[self._breeding.roulette]
        first = parents[spin(fitnesses, rng)]
        second = parents[spin(fitnesses, rng)] if rng.random() < breeding.crossover else first
        genome = second.params | first.params
        for name, distribution in sorted((second.distributions | first.distributions).items()):
            if distribution.single():
                continue
            own = gene(distribution)
            genome[name] = own.crossed(genome[name], second.params.get(name, genome[name]), rng)
            if rng.random() < breeding.mutation:
                genome[name] = own.mutated(genome[name], rng)
        return genome

    def _ancestors(self, study: Study, trial: FrozenTrial) -> list[FrozenTrial]:
        """The complete trials of earlier generations, in the order of asking."""
        first = self._first_of_generation(trial)
        complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return [other for other in complete if other.number < first]

    def _first_of_generation(self, trial: FrozenTrial) -> int:
        return trial.number - trial.number % self._breeding.population

    def _rng(self, *identity: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=identity))


def _scores(study: Study, trials: list[FrozenTrial]) -> Floats:
    """Higher for better."""
    values = np.array([trial.value for trial in trials], np.float64)
    return values if study.direction == StudyDirection.MAXIMIZE else -values


def _ranked(study: Study, trials: list[FrozenTrial], place: int) -> FrozenTrial | None:
    """The trial that has `place` distinct genomes ahead of it, if there are so many."""
    seen = set()
    for index in np.argsort(-_scores(study, trials), kind="stable").tolist():
        seen.add(repr(sorted(trials[index].params.items())))
        if len(seen) > place:
            return trials[int(index)]
    return None
