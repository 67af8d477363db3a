from collections import Counter
from math import log10

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState
from scipy.stats import chisquare, wilcoxon

from outsample import InputError
from outsample.search.genes import gene
from outsample.search.genetic import GeneticSampler
from outsample.search.roulette import ROULETTES, fitness
from outsample.search.tuning import Tune

SPACE = {
    "window": {"low": 2, "high": 60},
    "rate": {"low": 1e-5, "high": 1.0, "log": True},
    "share": {"low": 0.0, "high": 1.0},
    "kind": ["a", "b", "c"],
}
KINDS = {
    "int": IntDistribution(-3, 3),
    "int_step": IntDistribution(10, 40, step=10),
    "int_log": IntDistribution(1, 500, log=True),
    "float": FloatDistribution(-1, 1),
    "float_step": FloatDistribution(0.1, 0.7, step=0.1),
    "float_log": FloatDistribution(1e-6, 10, log=True),
    "choice": CategoricalDistribution([None, "a", 2.5]),
    "fixed": IntDistribution(4, 4),
}


def hill(s):
    misses = [(s["window"] - 12) / 30, (log10(s["rate"]) + 3) / 2.5, (s["share"] - 0.7) * 2]
    yield -sum(miss**2 for miss in misses) - 0.3 * (s["kind"] != "b")


def size(params):
    return sum(abs(value) for name, value in params.items() if name != "choice")


def evolved(value=size, direction="minimize", order=list, generations=5, **options):
    sampler = GeneticSampler(**{"population": 10, "seed": 1} | options)
    study = optuna.create_study(direction=direction, sampler=sampler)
    for _ in range(generations):
        for trial in order([study.ask(KINDS) for _ in range(10)]):
            score = value(trial.params)
            study.tell(trial, score, TrialState.FAIL if score is None else None)
    return [trial.params for trial in study.trials]


def test_it_beats_random_search_at_the_same_budget():
    genetic = Tune(space=SPACE, search="genetic", population=12, generations=8)
    random = Tune(space=SPACE, search="random", trials=genetic.count)
    bred, blind = ([t.run(hill, seed).best.score for seed in range(20)] for t in (genetic, random))
    assert wilcoxon(bred, blind, alternative="greater").pvalue < 0.01
    assert np.median(bred) > np.median(blind) / 2


@pytest.mark.parametrize("name", ROULETTES)
def test_a_roulette_picks_in_proportion_to_fitness(name):
    weights, rng = np.array([0, 1, 2, 0, 3, 14.0]), np.random.default_rng(0)
    counts = np.bincount([ROULETTES[name](weights, rng) for _ in range(10_000)], minlength=6)
    assert counts[0] == counts[3] == 0
    assert chisquare(counts[weights > 0], [500, 1000, 1500, 7000]).pvalue > 0.01


@pytest.mark.parametrize("roulette", ROULETTES)
def test_the_sampler_picks_parents_by_their_squared_rank(roulette):
    options = {"crossover": 0, "mutation": 0, "elite": 0, "roulette": roulette}
    study = optuna.create_study(sampler=GeneticSampler(population=600, seed=0, **options))
    space = {"x": IntDistribution(0, 3)}
    for x in range(4):
        study.add_trial(optuna.create_trial(params={"x": x}, distributions=space, value=x - 1e9))
    study.add_trials([optuna.create_trial(state=TrialState.FAIL)] * 596)
    counts = Counter(study.ask(space).params["x"] for _ in range(600))
    assert chisquare([counts[x] for x in range(4)], [320, 180, 80, 20]).pvalue > 0.01


def test_fitness_follows_rank_and_ties_share_it():
    assert fitness(np.array([-2, 5, -np.inf, 5])).tolist() == [4, 12.25, 1, 12.25]


def test_direction_sign_and_spread_of_scores_change_nothing():
    def rounded(params):
        return round(size(params) * 64)

    usual = evolved(rounded)
    assert usual == evolved(lambda params: -rounded(params), "maximize")
    assert usual == evolved(lambda params: rounded(params) * 2.0**-45 - 1)
    assert usual != evolved(rounded, "maximize")


def test_the_order_of_telling_changes_nothing():
    def tied(params):
        return params["int"]

    assert evolved(tied) == evolved(tied, order=reversed) != evolved(tied, seed=2)


def test_one_trial_at_a_time_gives_what_whole_generations_give():
    study = optuna.create_study(sampler=GeneticSampler(population=10, seed=1))
    for _ in range(50):
        trial = study.ask(dict(reversed(KINDS.items())))
        study.tell(trial, size({name: trial.params[name] for name in KINDS}))
    assert [trial.params for trial in study.trials] == evolved()


def test_a_generation_begins_with_the_best_distinct_genomes():
    genomes = evolved(elite=3, mutation=0.05)
    for first in range(10, 50, 10):
        distinct = {repr(genome): genome for genome in genomes[:first]}.values()
        assert genomes[first : first + 3] == sorted(distinct, key=size)[:3]


@pytest.mark.parametrize("elite", [0, 1])
def test_the_best_never_falls_with_an_elite_and_can_without(elite):
    tune = Tune(space=SPACE, search="genetic", population=6, mutation=1, elite=elite)
    best = [tune.run(hill, seed).table()["generation_best"] for seed in range(3)]
    assert all(each.is_sorted() for each in best) == bool(elite)


def test_failed_trials_never_breed():
    def value(params):
        return None if params["int"] < 0 else 1

    genomes = evolved(value, crossover=0, mutation=0)
    assert min(genome["int"] for genome in genomes[:10]) < 0
    assert all(genome in genomes[:10] and genome["int"] >= 0 for genome in genomes[10:])
    assert len({repr(genome) for genome in evolved(lambda _: None)}) == 50


def test_crossover_alone_makes_new_genomes():
    genomes = evolved(crossover=1, mutation=0, generations=2)
    assert sum(genome not in genomes[:10] for genome in genomes[10:]) >= 5


@pytest.mark.parametrize("name", [name for name in KINDS if name != "fixed"])
def test_bred_values_are_allowed_and_a_mutation_always_moves(name):
    kind, rng = KINDS[name], np.random.default_rng(0)
    own = gene(kind)
    for _ in range(300):
        child = own.crossed(own.drawn(rng), own.drawn(rng), rng)
        mutant = own.mutated(child, rng)
        assert mutant != child
        for value in (child, mutant):
            assert kind._contains(kind.to_internal_repr(value))
            assert isinstance(value, int) == name.startswith("int")


def test_first_draws_are_even_on_their_scale():
    rng = np.random.default_rng(0)
    steps = Counter(gene(KINDS["float_step"]).drawn(rng) for _ in range(2000))
    decades = Counter(log10(gene(KINDS["float_log"]).drawn(rng)) // 1 for _ in range(2000))
    for counts in (steps, decades):
        assert len(counts) == 7
        assert chisquare(list(counts.values())).pvalue > 0.01


def test_it_follows_a_space_that_depends_on_the_trial():
    def objective(trial):
        if trial.suggest_categorical("shape", ["flat", "bowl"]) == "flat":
            return 1 + trial.suggest_float("tilt", 0, 1)
        most = trial.suggest_int("most", 1, 9)
        x = trial.suggest_int("x", 1, most, log=True)
        assert 1 <= x <= most
        return abs(x - 5) / 10

    study = optuna.create_study(sampler=GeneticSampler(seed=0))
    study.optimize(objective, 120)
    assert study.best_params["x"] == 5


def test_no_genome_is_fitted_twice_and_repeats_count_in_the_mean():
    calls = []

    def objective(settings):
        calls.append(settings["x"])
        if settings["x"] == 3:
            raise InputError("three")
        yield settings["x"]

    tune = Tune(space={"x": {"low": 0, "high": 5}}, search="genetic", population=8)
    table = tune.run(objective).table()
    assert sorted(calls) == [0, 1, 2, 3, 4, 5]
    assert Counter(table["state"]) == {"repeated": 74, "complete": 4, "failed": 1, "chosen": 1}
    assert table["generation"].to_list() == [1 + trial // 8 for trial in range(80)]
    for members in table.partition_by("generation"):
        scores = [int(x) for x in members["x"] if x != "3"]
        assert members["generation_best"].to_list() == [max(scores)] * 8
        assert members["generation_mean"].to_list() == pytest.approx([np.mean(scores)] * 8)


def test_it_prunes_only_when_asked():
    def states(**options):
        tune = Tune(space=SPACE, search="genetic", generations=3, **options)
        return set(tune.run(lambda settings: iter([*hill(settings)] * 3)).table()["state"])

    assert states(prune=True) - states() == {"pruned"}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"search": "tpe", "elite": 0}, "'elite' means nothing to search 'tpe'"),
        ({"search": "random", "generations": 3}, "'generations' means nothing"),
        ({"trials": 50}, "Remove 'trials'"),
        ({"population": 201}, "2,010 trials, and the limit is 2,000"),
        ({"population": 0}, "too few to breed"),
        ({"population": 4, "elite": 4}, "Use 0 to 3"),
        ({"mutation": 20}, "Use 0 to 1"),
    ],
)
def test_bad_options_are_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        Tune(space=SPACE, **{"search": "genetic"} | options)
