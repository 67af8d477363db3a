name: lightgbm
data:
  every: null
  symbol: null
  start: null
  end: null
  skip: []
  weights: {}
  timezone: null
  calendar: null
  stamp: null
  columns: {}
  dayfirst: null
  decimal: null
  inverse: null
  path: bars.parquet
  source: null
  series: []
  series_folder: null
  fill: 0
features:
- kind: returns
  lags: [1, 3]
- kind: columns
  names: [signal]
  delay: 0
label: {kind: direction, horizon: 3, start: next_open}
split: {kind: holdout, validation: 0.2, test: 0.3, train: null}
model:
  kind: lightgbm
  scope: per_symbol
  monitor: loss
  min_trades: 20
  objective: null
  alpha: null
  rounds: 4
  patience: 30
  learning_rate: 0.05
  num_leaves: 15
  min_data_in_leaf: 10
  bagging_fraction: 0.7
  lambda_l2: 1.0
  params: {}
rule: {kind: threshold, hold: null, side: both, above: null, margin: 0.0}
backtest: {cash: 100000.0, fee_bps: 5.0, same_day_fee_bps: null, slippage_bps: 1.0,
  stop_loss: null, take_profit: null, stops_from: entry, flat_at_close: false, units: null,
  multiplier: 1.0, weights: null, max_gross: 1.0}
weights: []
transforms: []
select: null
tune: null
importance: [mdi]
seed: 1
