# A LightGBM model for each of fourteen coins forecasts its 15-minute return, less its share of the
# market's. The data are the minute bars of the G-Research Crypto Forecasting contest, 2018 to 2022.
# Put its train.csv, supplemental_train.csv and asset_details.csv in a folder, or use any long table
# or folder of minute bars:
#
#   outsample run crypto-lightgbm --data g-research/ --set data.start=2019-01-12
#
# For a run of about a minute on a month or two of bars, grow fewer trees in fewer folds:
#
#   --set split.folds=3 --set model.rounds=20
#
# Prices keep their precision, no feature wraps round, early stopping watches a purged tail of the
# training rows, and dates are in UTC. These folds train on the future, so the verdict is at best
# `inconclusive`. For one that can be `edge`, add: --set "split={kind: walk_forward, folds: 7}"
name: crypto-lightgbm
data: {path: g-research, start: 2019-01-12}
features:
  - {kind: cross_asset, lags: [60, 300, 900], carry: 100}  # 174 columns for 14 coins
label: {kind: residual_return, horizon: 15, window: 3750}
split: {kind: purged_kfold, folds: 7, gap: 3750, embargo: 0}
model:
  kind: lightgbm
  scope: per_symbol
  objective: l2
  rounds: 5000
  patience: 50
  learning_rate: 0.03
  num_leaves: 31
  min_data_in_leaf: 50
  bagging_fraction: 0.7
  lambda_l2: 2
  params: {max_depth: 5, max_bin: 600, lambda_l1: 0.5, extra_trees: true, zero_as_missing: true}
rule: {kind: rank, top: 0.2, bottom: 0.2, every: 15}
