name: lstm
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
label: {kind: price, of: close, horizon: 2}
split: {kind: holdout, validation: 0.2, test: 0.3, train: null}
model:
  kind: lstm
  scope: pooled
  monitor: loss
  min_trades: 20
  window: 4
  hidden: 2
  layers: 1
  dropout: 0.0
  optimizer: adam
  learning_rate: 0.003
  schedule: constant
  decay: 0.1
  decay_epochs: 5
  clip: 1.0
  batch: 128
  epochs: 50
  steps: 20
  check_every: null
  patience: 5
  seeds: 1
  device: auto
  threads: 1
  scale: standard
  quantiles: [0.1, 0.5, 0.9]
rule: {kind: threshold, hold: null, side: both, above: null, margin: 0.02}
backtest: {cash: 100000.0, fee_bps: 5.0, same_day_fee_bps: null, slippage_bps: 1.0,
  stop_loss: null, take_profit: null, stops_from: entry, flat_at_close: false, units: null,
  multiplier: 1.0, weights: null, max_gross: 1.0}
weights: []
transforms: []
select: null
tune: null
importance: [mdi]
seed: 1
