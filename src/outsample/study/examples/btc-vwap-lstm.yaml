# An LSTM with a loss at every step forecasts Bitcoin's one-minute VWAP, five steps ahead, from
# BitMEX's trade dumps. It needs the `deep` extra. To use a file of trades or minute bars instead:
#
#   outsample run btc-vwap-lstm --data xbtusd.csv.gz
#
# Add --set data.symbol=XBTUSD if it holds other symbols too. On two months of minutes it takes
# about a minute. For less: --set model.epochs=5
#
# A minute with no trade has no bar, and so no NaN. The model learns changes, never levels, and is
# shown beside the last close. The VWAP of an inverse contract is harmonic, and splits are purged.
name: btc-vwap-lstm
data:
  source: {kind: bitmex, symbol: XBTUSD, start: 2019-08-01, end: 2019-09-17}
  every: 1m
label: {kind: price, of: vwap, horizon: 5}
split: {kind: holdout, test: 0.27, validation: 0.11}  # 65% trains, 8% validates and 27% tests
model:
  kind: sequence_lstm
  window: 100
  hidden: 21
  batch: 100
  epochs: 15
  learning_rate: 0.001
  schedule: step  # times 0.1 every 5 epochs
  patience: null
  jitter: 0
  sampling: none  # Try `even` or `rising`, which feed up to the last 50 steps its own output.
  generate: 1000
