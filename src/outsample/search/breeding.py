"""The options of a genetic search. Apart from the sampler, so checking them needs no Optuna."""

from dataclasses import dataclass

from outsample.search.roulette import ROULETTES, Roulette


@dataclass(frozen=True)
class Breeding:
    population: int = 20
    crossover: float = 0.8
    mutation: float = 0.2
    elite: int | None = None
    roulette: Roulette = "stochastic"

    def __post_init__(self) -> None:
        if self.population < 2:
            raise ValueError(f"'population' is {self.population}, too few to breed. Use 2 or more.")
        if not 0 <= self.kept < self.population:
            raise ValueError(
                f"'elite' is {self.kept}, but a population of {self.population} needs room for a "
                f"child. Use 0 to {self.population - 1}."
            )
        for name, chance in (("crossover", self.crossover), ("mutation", self.mutation)):
            if not 0 <= chance <= 1:
                raise ValueError(f"'{name}' is {chance}, but it is a chance. Use 0 to 1.")
        if self.roulette not in ROULETTES:
            raise ValueError(f"'roulette' is '{self.roulette}'. Use {' or '.join(ROULETTES)}.")

    @property
    def kept(self) -> int:
        return max(1, self.population // 10) if self.elite is None else self.elite
