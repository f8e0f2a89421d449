"""Excel's functions: how a file spells each, and what arguments it takes."""

from functools import cache
from typing import NamedTuple

_MOST_ARGUMENTS = 255
# Those that xlrd's table lacks or has wrong, by the least and the most arguments.
_COUNTS = {
    (1, 1): "BIN2DEC FACTDOUBLE HEX2DEC IMABS IMAGINARY IMARGUMENT IMCONJUGATE IMCOS IMEXP IMLN IMLOG10 IMLOG2 IMREAL "
    "IMSIN IMSQRT ISEVEN ISODD JIS OCT2DEC SQRTPI ERFC ISOWEEKNUM CUBESETCOUNT",
    (1, 2): "BIN2HEX BIN2OCT DEC2BIN DEC2HEX DEC2OCT DELTA ERF GESTEP HEX2BIN HEX2OCT ISO.CEILING OCT2BIN OCT2HEX "
    "WEEKNUM",
    (1, 3): "FIXED CEILING.MATH FLOOR.MATH NUMBERVALUE UNIQUE",
    (1, 4): "SORT SEQUENCE",
    (1, _MOST_ARGUMENTS): "GCD IMPRODUCT IMSUM LCM MULTINOMIAL CONCAT CUBEVALUE",
    (2, 2): "BESSELI BESSELJ BESSELK BESSELY DOLLARDE DOLLARFR ECMA.CEILING EDATE EFFECT EOMONTH FVSCHEDULE IFERROR "
    "IMDIV IMPOWER IMSUB MROUND NOMINAL QUOTIENT RANDBETWEEN IFNA DAYS",
    (2, 3): "AVERAGEIF COMPLEX NETWORKDAYS WORKDAY XIRR YEARFRAC FILTER RANK.EQ RANK.AVG CUBEMEMBER",
    (2, 4): "NETWORKDAYS.INTL WORKDAY.INTL XMATCH",
    (2, 5): "CUBESET",
    (2, _MOST_ARGUMENTS): "COUNTIFS GETPIVOTDATA IFS",
    (3, 3): "CONVERT TBILLEQ TBILLPRICE TBILLYIELD XNPV CUBEMEMBERPROPERTY",
    (3, 4): "COUPDAYBS COUPDAYS COUPDAYSNC COUPNCD COUPNUM COUPPCD CUBEKPIMEMBER CUBERANKEDMEMBER",
    (3, 6): "XLOOKUP",
    (3, _MOST_ARGUMENTS): "AVERAGEIFS SUMIFS MAXIFS MINIFS TEXTJOIN LET SWITCH AGGREGATE",
    (4, 5): "ACCRINTM DISC INTRATE PRICEDISC RECEIVED YIELDDISC",
    (5, 6): "DURATION MDURATION PRICEMAT YIELDMAT",
    (6, 6): "CUMIPMT CUMPRINC",
    (6, 7): "AMORDEGRC AMORLINC PRICE YIELD",
    (6, 8): "ACCRINT",
    (7, 8): "ODDLPRICE ODDLYIELD",
    (8, 9): "ODDFPRICE ODDFYIELD",
}
_IN_PAIRS = {"COUNTIFS": 0, "IFS": 0, "AVERAGEIFS": 1, "SUMIFS": 1, "MAXIFS": 1, "MINIFS": 1, "LET": 1}
_KINDS = {
    **dict.fromkeys(("AVERAGEIFS", "SUMIFS", "MAXIFS", "MINIFS"), "R" + "RV" * 127),
    **dict.fromkeys(("CONCAT", "STDEV.S", "STDEV.P", "VAR.S", "VAR.P", "GCD", "LCM"), "R"),
    **dict.fromkeys(("NETWORKDAYS", "WORKDAY", "TEXTJOIN"), "VVR"),
    **dict.fromkeys(("IF", "CHOOSE"), "V"),  # they hand a range on
    "COUNTIFS": "RV" * 127,
    "AVERAGEIF": "RVR",
    "RANK.EQ": "VRV",
    "XIRR": "RRV",
    "XNPV": "VRR",
}
_GIVE_ARRAYS = ("FREQUENCY", "GROWTH", "LINEST", "LOGEST", "MINVERSE", "MMULT", "MODE.MULT", "TRANSPOSE", "TREND")


class Function(NamedTuple):
    name: str
    least: int = 0
    most: int = _MOST_ARGUMENTS
    kinds: str = "V"  # V for each argument that is one value. The last stands for all that follow
    prefix: str = ""
    gives_array: bool = False

    def takes(self, count: int) -> bool:
        return self.least <= count <= self.most and _IN_PAIRS.get(self.name, count % 2) == count % 2

    def takes_range(self, index: int) -> bool:
        return self.kinds[min(index, len(self.kinds) - 1)] != "V"


@cache
def functions() -> dict[str, Function]:
    from xlrd.formula import func_defs
    from xlsxwriter.worksheet import FUTURE_FUNCTIONS

    found = {}
    for name, least, most, *_, kinds in func_defs.values():
        if most >= 29:  # the limit of the old format
            least, most = max(least, 1), _MOST_ARGUMENTS
        found[name] = Function(name, least, most, kinds or "V")
    for name, age in FUTURE_FUNCTIONS.items():
        found[name] = Function(name, prefix="_xlfn._xlws." if age == 2 else "_xlfn.", gives_array=age > 0)
    for (least, most), names in _COUNTS.items():
        found |= {name: found.get(name, Function(name))._replace(least=least, most=most) for name in names.split()}
    found |= {name: found[name]._replace(kinds=kinds) for name, kinds in _KINDS.items()}
    return found | {name: found[name]._replace(gives_array=True) for name in _GIVE_ARRAYS}
