"""Downloads: each source fills the cache with files that the ordinary reader reads."""

from typing import Annotated, Any

from pydantic import Field

from outsample.data.sources.binance import Binance
from outsample.data.sources.bitmex import Bitmex
from outsample.data.sources.download import Download
from outsample.data.sources.exchanges import Ccxt
from outsample.data.sources.fred import Fred
from outsample.data.sources.job import Progress
from outsample.data.sources.yahoo import Yahoo
from outsample.data.validation import checked

__all__ = [
    "AnyDownload",
    "Binance",
    "Bitmex",
    "Ccxt",
    "Download",
    "Fred",
    "Progress",
    "Yahoo",
    "named",
]

AnyDownload = Annotated[Bitmex | Binance | Ccxt | Yahoo | Fred, Field(discriminator="kind")]


def named(name: str, /, **options: Any) -> Download:
    """The source of this kind, or else the ccxt exchange with this id."""
    kinds = {each.model_fields["kind"].default: each for each in Download.__subclasses__()}
    if (name := name.lower()) not in kinds:
        options = {"exchange": name, **options}
    return checked(kinds.get(name, Ccxt), options, name)
