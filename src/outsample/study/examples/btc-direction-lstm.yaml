# An LSTM calls whether Bitcoin closes higher a day from now, on 10-minute bars made from BitMEX's
# trade dumps. It needs the `deep` extra. To use a file of trades or shorter bars instead:
#
#   outsample run btc-direction-lstm --data xbtusd.csv.gz
#
# Add --set data.symbol=XBTUSD if it holds other symbols too. On three months it takes about a
# minute. For less: --set model.epochs=10
#
# Training, validation and test are purged by the label's 144 bars, and only the test is traded.
name: btc-direction-lstm
data:
  source: {kind: bitmex, symbol: XBTUSD, start: 2020-09-30, end: 2020-12-23}
  every: 10m
features:
  - {kind: relative, names: [open, high, low, close, volume], period: 500}
label: {kind: direction, horizon: 144, start: close}
split: {kind: holdout, test: 0.27, validation: 0.11}  # 65% trains, 8% validates and 27% tests
model:
  kind: lstm
  window: 50
  hidden: 16
  batch: 64
  epochs: 30
  learning_rate: 0.0001
  monitor: accuracy
  patience: null
rule: {kind: periodic, every: 144}
backtest: {cash: 100000, fee_bps: 0.4, stop_loss: 0.01, take_profit: 0.01, stops_from: close}
