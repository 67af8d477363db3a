# Bagged random forests call the trend of Ether, on Upbit's minute bars from 2017 to 2019.
# The download needs the `sources` extra. To use a file instead:
#
#   outsample run eth-trend-forest --data eth-1m.csv.gz
#
# For a run of a minute or less, draw 60 of the grid's 288 settings:
#
#   --set tune.search=random --set tune.trials=60
#
# Rows are purged by when their labels are known, the search sees only training rows, and AUC
# comes from probabilities.
name: eth-trend-forest
data:
  source: {kind: ccxt, exchange: upbit, symbol: ETH/KRW, interval: 1m, start: 2017-09-25, end: 2019-12-31}
features:
  - {kind: indicator, name: cmf, period: 20}
  - {kind: indicator, name: efi, period: 15}
  - {kind: indicator, name: mfi, period: 15}
  - {kind: indicator, name: emv, period: 15, params: {volumedivisor: 100000000}}
  - {kind: indicator, name: pvt}
  - {kind: indicator, name: atr, period: 10}
  - {kind: ulcer, period: 15}
  - {kind: indicator, name: macd, output: macdhist, params: {fastperiod: 10, slowperiod: 25, signalperiod: 9}}
  - {kind: indicator, name: adx, period: 15}
  - {kind: indicator, name: trix, period: 15}
  - {kind: indicator, name: massi, params: {fastperiod: 10, slowperiod: 25}}
  - {kind: indicator, name: dpo, period: 20}
  - {kind: indicator, name: aroonosc, period: 20}
  - {kind: indicator, name: rsi, period: 15}
  - {kind: indicator, name: willr, period: 15}
  - {kind: returns, lags: [5, 10, 20]}
  - {kind: volume_change, lags: [5, 10, 20]}
  - {kind: deviation, names: [close, volume], period: 30}
# Others to try: {kind: momentum, ahead: 10}, {kind: moving_average, ahead: 10}, local_extrema.
label: {kind: trend_scan, min_length: 5, max_length: 59, binary: true}  # up against the rest
split: {kind: holdout, train: 0.7, test: 0.2}
# To learn from two features only, add: select: {kind: sequential, keep: 2}
model: {kind: forest, trees: 100, forests: 10, balanced: true, tree_rows: 2000}
tune:
  search: grid
  objective: auc
  split: {kind: purged_kfold, folds: 4}
  rows: 1000
  space:
    model.forests: [5, 10, 20]
    model.forest_features: [0.5, 0.7]
    model.replace_features: [true, false]
    model.depth: [3, 5, 10, 20]
    model.split_features: [all, sqrt]
    model.leaf_rows: [3, 5, 10]
importance: [mdi, mda]  # With the `explain` extra, add shap.
