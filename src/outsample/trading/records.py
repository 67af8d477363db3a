"""The records that the engine keeps, as NumPy types that compiled code can update in place."""

import numpy as np

EXIT_REASONS = ("signal", "stop", "target", "end", "ruin", "session_close")
SIGNAL, STOP, TARGET, END, RUIN, BELL = range(len(EXIT_REASONS))

# Rows are unsigned, which spares each look-up a check for counting from the end.
HOLDING = np.dtype(
    [
        ("first_row", "u8"),
        ("last_row", "u8"),
        ("skipped", "u8"),  # A row less this is its place in the orders and results.
        ("asked", "f8"),  # The position last acted on. It outlives a stop, which keeps us flat.
        ("units", "f8"),  # Negative when short.
        ("entry_row", "i8"),
        ("entry_price", "f8"),
        ("entry_fees", "f8"),
        ("decided_at", "f8"),  # The close at which the latest order was decided.
        ("decided_price", "f8"),  # Its average over the units held, as `entry_price` is of fills.
        ("same_day_units", "f8"),  # How many of the units were opened in this session.
        ("stop", "f8"),
        ("target", "f8"),
        ("mark", "f8"),  # The price that it is valued at.
        ("quote", "f8"),  # The price that it would trade at: always inside a bar's range.
        ("ordered", "?"),  # Whether `asked` is still to be traded in this step.
        ("overdue", "?"),  # Whether it missed its session's close, and must leave at this open.
    ],
    align=True,
)

TRADE = np.dtype(
    [
        ("units", "f8"),
        ("entry_row", "i8"),
        ("entry_price", "f8"),
        ("exit_row", "i8"),
        ("exit_price", "f8"),
        ("reason", "i8"),
        ("fees", "f8"),
        ("pnl", "f8"),
    ],
    align=True,
)

ACCOUNT = np.dtype(
    [
        ("balance", "f8"),
        ("opening_equity", "f8"),  # What all the orders of a step are sized from.
        ("costs", "f8"),  # Fees and slippage.
        ("surcharges", "f8"),  # What the same-day fee added to those.
        ("notional", "f8"),  # The value of all fills.
        ("turnover", "f8"),  # The same, each fill as a share of the equity at the time.
        ("trades", "i8"),
        ("ambiguous_bars", "i8"),
        ("missed_closes", "i8"),
        ("ruined", "?"),
    ],
    align=True,
)
