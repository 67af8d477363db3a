"""How much data is read or made, so that a slip is refused before it takes all the memory."""

from outsample.data.origin import Origin

MOST_COLUMNS = 20_000  # A spreadsheet has 16,384.
MOST_SYMBOLS = 100_000
MOST_STORED_ROWS = 500_000_000
MOST_SHEET_CELLS = 100_000_000
MOST_FILLED = 20_000_000
MOST_SIMULATED = 50_000_000
LONGEST_LINE = 64 << 20

_MOST_GROWTH = 200  # Market data packs about 5 to 1, and a bomb 1,000 to 1.
_HARMLESS = 32 << 20


def refuse_over(most: int, count: int, noun: str, remedy: str, origin: Origin) -> None:
    if count > most:
        raise origin.refusal(f"has {count:,} {noun}, over the limit of {most:,}. {remedy}")


def refuse_many_columns(count: int, origin: Origin) -> None:
    remedy = "Give a table with a row for each time and symbol."
    refuse_over(MOST_COLUMNS, count, "columns", remedy, origin)


def refuse_many_symbols(count: int, origin: Origin) -> None:
    remedy = "Check which column holds them, or choose some with `symbol`."
    refuse_over(MOST_SYMBOLS, count, "symbols", remedy, origin)


def refuse_bomb(unpacked: int, packed: int, remedy: str, origin: Origin) -> None:
    if unpacked > _HARMLESS + _MOST_GROWTH * packed:
        raise origin.refusal(
            f"unpacks to over {_MOST_GROWTH} times its size, like a zip bomb. "
            f"If you trust it, {remedy}."
        )
