# A Temporal Fusion Transformer forecasts quantiles of SPY's next open-to-close return, from five
# other tickers and eleven FRED series. It needs the `deep` and `sources` extras. To use files that
# are named after their symbols, in or below the folder `data`:
#
#   outsample run spy-tft --data data/SPY.csv --set data.series_folder=data \
#     --set data.start=2005-07-01 --set data.end=2024-05-23
#
# For a run of about a minute: --set model.hidden=32 --set model.steps=40
#
# FRED's values are used only once they were published. The checkpoint is chosen by return on risk
# over all validation days, flat ones included, after costs.
name: spy-tft
data:
  source: {kind: yahoo, symbol: SPY, start: 2005-07-01, end: 2024-05-23}
  calendar: XNYS
  series:
    - {source: {kind: yahoo, symbol: GC=F}, columns: &prices [open, high, low, close]}
    - {source: {kind: yahoo, symbol: MSFT}, columns: *prices, calendar: XNYS}
    - {source: {kind: yahoo, symbol: GOOGL}, columns: *prices, calendar: XNYS}
    - {source: {kind: yahoo, symbol: AAPL}, columns: *prices, calendar: XNYS}
    - {source: {kind: yahoo, symbol: AMZN}, columns: *prices, calendar: XNYS}
    - {source: {kind: fred, symbol: T5YIE}}
    - {source: {kind: fred, symbol: T10YIE}}
    - {source: {kind: fred, symbol: T10Y3M}}
    - {source: {kind: fred, symbol: DGS10}}
    - {source: {kind: fred, symbol: DGS2}}
    - {source: {kind: fred, symbol: DTB3}}
    - {source: {kind: fred, symbol: DEXUSNZ}}
    - {source: {kind: fred, symbol: VIXCLS}}
    - {source: {kind: fred, symbol: T10Y2Y}}
    - {source: {kind: fred, symbol: NASDAQCOM}}
    - {source: {kind: fred, symbol: DCOILWTICO}}
features:
  - {kind: columns, names: *prices}
  - {kind: range}
  - {kind: open_to_close}
  - {kind: outside, form: level}
  - {kind: outside, form: range}
  - {kind: outside, form: open_to_close}
  - {kind: calendar, parts: [day, month], ahead: 1, calendar: XNYS}
transforms: [difference]
label: {kind: forward_return, horizon: 1}  # from the next open to that day's close
split: {kind: holdout, test: 0.1, validation: 0.15}
model:
  kind: tft
  window: 64
  scale: window
  hidden: 256
  heads: 8
  dropout: 0.1
  learning_rate: 0.0005
  clip: 1
  batch: 128
  steps: 500
  quantiles: [0.05, 0.4, 0.5, 0.6, 0.95]
  monitor: return_on_risk
  min_trades: 60
  check_every: 1
  patience: 20
rule: {kind: quantile, confidence: 0.6}
backtest: {fee_bps: 0.5, slippage_bps: 0.5, flat_at_close: true}
