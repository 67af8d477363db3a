from itertools import product

import pytest

from outsample import InputError
from outsample.search.attempts import attempt
from outsample.search.tuning import Tune

SPACE = {"x": {"low": 0, "high": 9}, "y": [[1], [1, 2], None]}


def bowl(calls):
    def objective(settings):
        for fold in range(3):
            calls.append((settings["x"], repr(settings["y"]), fold))
            yield fold - (settings["x"] - 6) ** 2 + len(settings["y"] or ())

    return objective


def test_a_grid_tries_each_setting_once_and_quietly(capfd):
    calls = []
    search = Tune(space=SPACE, search="grid", prune=False).run(bowl(calls))
    assert sorted(calls) == sorted(product(range(10), map(repr, SPACE["y"]), range(3)))
    assert search.best.settings == {"x": 6, "y": [1, 2]}
    assert capfd.readouterr() == ("", "")


def test_pruning_saves_folds_and_keeps_the_best():
    calls = []
    search = Tune(space=SPACE, search="grid").run(bowl(calls))
    assert search.best.settings == {"x": 6, "y": [1, 2]}
    assert len(calls) == search.table()["folds"].sum() < 0.8 * 90


@pytest.mark.parametrize("kind", ["random", "tpe"])
def test_draws_are_seeded_and_never_scored_twice(kind):
    tune, calls = Tune(space=SPACE, search=kind, trials=60), []
    table = tune.run(bowl(calls), seed=1).table()
    assert len(calls) == len(set(calls))
    assert table.equals(tune.run(bowl([]), seed=1).table())
    assert not table.equals(tune.run(bowl([]), seed=2).table())


def test_tpe_closes_in_on_a_logarithmic_range():
    tune = Tune(space={"x": {"low": 1e-4, "high": 100.0, "log": True}}, trials=40)
    best = tune.run(lambda settings: iter([-abs(settings["x"] - 0.01) / settings["x"] ** 0.5])).best
    assert 0.005 < best.settings["x"] < 0.02


def test_a_failed_trial_is_kept_with_its_reason_and_never_chosen():
    def objective(settings):
        yield settings["x"]
        if settings["x"] > 1:
            raise InputError("too large")

    search = Tune(space={"x": [1, 2]}, search="grid").run(objective)
    assert search.best.settings == {"x": 1}
    assert search.table().filter(state="failed")["reason"].to_list() == ["too large"]
    with pytest.raises(InputError, match=r"no trial could be scored.*too large"):
        Tune(space={"x": [2, 3]}).run(objective)


def test_a_score_that_is_no_number_fails_its_trial():
    search = Tune(space={"x": ["nan", "inf", "1"]}, search="grid").run(
        lambda settings: iter([float(settings["x"])])
    )
    assert search.best.settings == {"x": "1"}
    assert search.table()["state"].sort().to_list() == ["chosen", "failed", "failed"]


@pytest.mark.parametrize("kind", ["grid", "random", "tpe", "genetic"])
def test_the_order_of_work_inside_a_batch_changes_nothing(kind):
    tune, forwards, backwards = Tune(space=SPACE, search=kind, prune=True), [], []
    table = tune.run(bowl(forwards)).table()

    def last_first(new, thresholds, _):
        return [attempt(bowl(backwards), thresholds, settings) for settings in new[::-1]][::-1]

    assert tune.run_in_batches(last_first).table().equals(table)
    assert forwards != backwards
    assert "pruned" in table["state"]
