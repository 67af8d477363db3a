"""LightGBM's own parameters: their names, and which of them a study may set."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

from outsample.core.errors import InputError, suggest

RENAMED = {"num_iterations": "rounds", "early_stopping_round": "patience"}
REFUSED = {
    "reads or writes files, which a fit does not": """
        config task data valid input_model output_model output_result snapshot_freq save_binary
        convert_model convert_model_language forcedsplits_filename forcedbins_filename
        parser_config_file two_round header label_column weight_column group_column ignore_column
        precise_float_parser""",
    "is for training over a network": """
        tree_learner num_machines machines machine_list_filename local_listen_port time_out
        pre_partition top_k""",
    "would break the promise that the study's `seed` decides every fit": """
        seed bagging_seed feature_fraction_seed extra_seed drop_seed data_random_seed
        objective_seed deterministic force_col_wise force_row_wise num_threads device_type num_gpu
        gpu_platform_id gpu_device_id gpu_device_id_list gpu_use_dp""",
    "follows from the label": "num_class",
    "would print among the results": "verbosity",
    "changes what a forecast means": """
        start_iteration_predict num_iteration_predict predict_raw_score predict_leaf_index
        predict_contrib predict_disable_shape_check pred_early_stop pred_early_stop_freq
        pred_early_stop_margin""",
}
# LightGBM takes its parameters as one line of text, so a space could start another.
_WORD = re.compile(r"[\w.,+\[\]-]+")


def canonical(params: dict[str, Any], options: Collection[str]) -> dict[str, Any]:
    """`params` by their main names. `options` are those that the study sets outside them."""
    checked: dict[str, Any] = {}
    for name, value in params.items():
        if (main := _main_names().get(name)) is None:
            raise InputError(f"LightGBM has no parameter '{name}'. {suggest(name, _main_names())}")
        if (option := RENAMED.get(main, main)) in options:
            raise InputError(f"'{name}' is the model's option '{option}'. Set that instead.")
        for reason, names in REFUSED.items():
            if main in names.split():
                raise InputError(f"'{name}' {reason}. Remove it.")
        if main in checked:
            raise InputError(f"'{main}' is given twice, once as '{name}'. Keep one.")
        if not _plain(value):
            raise InputError(f"'{name}' is {value!r}. Give a number, a word or a list of them.")
        checked[main] = value
    return checked


def _plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_plain, value))
    return isinstance(value, str | int | float) and bool(_WORD.fullmatch(str(value)))


@cache
def _main_names() -> dict[str, str]:
    """Every name and alias that the installed LightGBM knows."""
    from lightgbm.basic import _ConfigAliases

    every = _ConfigAliases._get_all_param_aliases()
    return {alias: main for main, aliases in every.items() for alias in aliases}
