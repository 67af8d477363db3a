"""Downloads: each source fills the cache with files that the ordinary reader reads."""

from typing import Annotated, Any

from pydantic import Field, ValidationError

from outsample.core.errors import InputError
from outsample.data.sources.binance import Binance
from outsample.data.sources.bitmex import Bitmex
from outsample.data.sources.download import Download
from outsample.data.sources.exchanges import Ccxt
from outsample.data.sources.fred import Fred
from outsample.data.sources.job import Progress
from outsample.data.sources.yahoo import Yahoo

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
    try:
        return kinds.get(name, Ccxt).model_validate(options)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(": ".join([name, *map(str, fault["loc"][:1]), cause])) from None
