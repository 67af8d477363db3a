# Two LSTM layers with attention forecast the next close of the CSI 500 future (IC), and a genetic
# search tunes them. The data are the main contract's minute bars from 2019-01-03 to 2020-05-29,
# which no free service offers, so give a file. It needs the `deep` extra.
#
#   outsample run futures-attention-ga --data ic-1m.csv
#
# For the CSI 300 future (IF), add --set backtest.multiplier=300. For a run of about a minute:
#
#   --set tune.population=4 --set tune.generations=2 --set model.seeds=1
#
# Fees are the exchange's, with that for closing on the same day. The model learns changes, so its
# forecast cannot drift from the price. The search sees only training rows, and each fit is the
# mean of three seeds.
name: futures-attention-ga
data: {path: ic-1m.csv, start: 2019-01-03, end: 2020-05-29}
features:
  - {kind: relative, names: [close], period: 10}  # against its moving average
  - {kind: indicator, name: rsi, period: 14}
  - {kind: indicator, name: cci, period: 14}
  - {kind: indicator, name: willr, period: 14}
  - {kind: indicator, name: obv}
label: {kind: price, of: close, horizon: 1}
split: {kind: holdout, test: 0.294, validation: 0.2}  # the last 100 of 340 days
model:
  kind: attention_lstm
  window: 12
  hidden: 32
  layers: 2
  dropout: 0.2
  optimizer: rmsprop
  learning_rate: 0.001
  batch: 128
  epochs: 100
  monitor: rmse
  seeds: 3
tune:
  search: genetic
  population: 10
  generations: 5
  objective: rmse
  split: {kind: holdout, test: 0.2}
  rows: 6000
  space:
    model.window: {low: 4, high: 30}
    model.hidden: {low: 8, high: 64}
    features.0.period: {low: 3, high: 40}
    features.1.period: {low: 3, high: 40}
    features.2.period: {low: 3, high: 40}
    features.3.period: {low: 3, high: 40}
rule: {kind: streak, falls: 6, rises: 5}
backtest:
  cash: 1500000  # more than one contract is worth
  units: 1
  multiplier: 200
  fee_bps: 0.23
  same_day_fee_bps: 3.45
  slippage_bps: 0.4  # one tick
  flat_at_close: true
