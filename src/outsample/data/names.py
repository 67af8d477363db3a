# ruff: noqa: RUF001 (other alphabets are meant)
"""What vendors call each of our columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache


@lru_cache(4096)
def key(header: str) -> str:
    """A header without its case, accents, punctuation and bracketed unit."""
    plain = unicodedata.normalize("NFKD", header).casefold().replace("ı", "i")
    plain = re.sub(r"(?<=\S)\s*[(\[].*[)\]]\s*$", "", plain)
    return re.sub(r"[^\w%]|_", "", plain)


def keys(names: str) -> tuple[str, ...]:
    return tuple(map(key, names.split()))


# What pandas and spreadsheets call a column that had no name.
UNNAMED = ("index", "indexlevel0", "unnamed0", "")
CLOSE_TIMES = keys("close_time time_close end_time")
# Columns that may tell symbols apart.
LABELS = keys("name company company_name stock security permno coin 名称 股票名称 종목명")

_DATES = """date trade_date trading_date observation_date day 日期 交易日期 날짜 일자 日付 日付け
    年月日 datum fecha data дата tarih"""
# Closes in the languages that write 1.234,5, and in those that write 1,234.5.
COMMA_CLOSES = keys("""schluss schlusskurs schließen zuletzt letzter clôture fermer fermeture
    dernier cierre cerrar último fechamento fechar chiusura закрытие закр цена_закрытия kapanış
    şimdi son zamknięcie kurs cours precio preço prezzo цена fiyat""")
CHINESE_CLOSES = keys("收盘 收盘价 收盤 收盤價 收市 收市价")
POINT_CLOSES = (*CHINESE_CLOSES, *keys("종가 현재가 終値"))

# Each of our columns, and its usual names as `key` spells them, best first.
ALIASES = {
    "symbol": keys("""symbol ticker pair instrument asset asset_id ts_code code 代码 股票代码
        证券代码 期货代码 指数代码 종목코드 티커 銘柄コード コード símbolo symbole тикер sembol
        market"""),
    "time": (
        *keys("""time open_time time_open start_time candle_date_time_utc candle_date_time
            candle_date_time_kst datetime timestamp gmt_time local_time time_utc datetime_utc
            timestamp_utc date_utc time_est trade_time 时间 時間 交易时间 日期时间 시간 일시
            체결시각 日時 時刻 zeit uhrzeit heure hora ora время saat"""),
        *keys(_DATES),
        *keys("unix unix_timestamp epoch ts t snapped_at dt dates month period"),
        *CLOSE_TIMES,
        *UNNAMED,
    ),
    "date": keys(f"{_DATES} dtyyyymmdd"),
    "end": ("end",),
    "open": keys("""open open_price opening_price px_open o opening openprc
        开盘 开盘价 開盤 開盤價 開市 시가 오픈
        始値 eröffnung eröffn eröffnungskurs öffnen erster ouverture ouv ouvrir apertura abrir
        abertura aperto открытие откр açılış otwarcie"""),
    "high": keys("""high high_price px_high h highest highest_price askhi
        最高 最高价 最高價 高 고가 高値 hoch höchst höchstkurs
        plus_haut haut élevé máximo máxima máx alto massimo максимум макс yüksek en_yüksek
        najwyższy"""),
    "low": keys("""low low_price px_low l lowest lowest_price bidlo
        最低 最低价 最低價 低 저가 安値 tief tiefst tiefstkurs
        plus_bas bas faible mínimo mínima mín baixo минимум мин düşük en_düşük najniższy"""),
    "close": (
        *keys("close close_price closing_price close/last last last_price px_last trade_price c"),
        *POINT_CLOSES,
        *COMMA_CLOSES,
        *keys("closing price settle prc"),
    ),
    "adj_close": keys("""adj_close adjusted_close close_adj 调整后收盘价 經調整收市價 수정종가
        調整後終値 終値調整値 adj_schluss berichtigter_kurs clôture_ajustée cours_de_clôture_ajusté
        cierre_ajustado fechamento_ajustado chiusura_aggiustata скорр_закрытие düz_kapanış"""),
    "volume": keys("""volume tickvol tick_volume vol base_volume candle_acc_trade_volume
        total_volume px_volume v 成交量 交易量 거래량 出来高 売買高 volumen stück volumi объём hacim
        hac wolumen"""),
    "vwap": ("vwap",),
    "trades": keys("trades trade_count number_of_trades count 成交笔数"),
    "dividend": keys("dividends dividend dividend_amount div_cash ex-dividend"),
    "split": keys("stock_splits splits split_ratio split_factor split_coefficient"),
    "pre_close": keys("pre_close 前收盘 前收盘价 昨收 昨收价"),
    "adj_factor": keys("adj_factor 复权因子"),
    "contract": keys("""contract contract_code contract_month dominant_id mapping_ts_code
        trade_hiscode local_symbol expiry 合约 合约代码 限月"""),
}
_KNOWN = {alias for aliases in ALIASES.values() for alias in aliases} - {""}


def is_known(header: str) -> bool:
    return not header[:1].isdigit() and key(header) in _KNOWN  # Most cells are data.


def called(aliases: Sequence[str], keyed: Mapping[str, str]) -> list[str]:
    """The headers whose keys are among `aliases`, in the order of those."""
    headers = (header for header, name in keyed.items() if name in aliases)
    return sorted(headers, key=lambda header: aliases.index(keyed[header]))


def distinct(headers: list[str]) -> list[str]:
    """Names that differ from each other, and that Polars does not take for patterns."""
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for header in headers:
        name = base = f"{header}_file" if re.fullmatch(r"\*|\^.*\$", header, re.S) else header
        while name in names:
            copies[base] += 1
            name = f"{base}_{copies[base] + 1}"
        names[name] = None
    return list(names)
