"""CONVERT."""

from __future__ import annotations

import functools
import itertools

from formulacl.functions.core.declaration import StrictFloat, function
from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError

_POUND = 453.59237
_INCH = 0.0254
_FOOT = 0.3048
_MILE = 1609.344
_LIGHT_YEAR = 9460730472580800.0
_GALLON = 3.785411784e-3
_UK_GALLON = 4.54609e-3
_POUND_FORCE = 4.4482216152605
_HORSEPOWER = 550 * _FOOT * _POUND_FORCE
_ATMOSPHERE = 101325.0

# Sizes by kind and names. A star marks the names that take a prefix.
# fmt: off
_SIZES: dict[str, dict[str, float]] = {
    "mass": {
        "*g": 1, "*u": 1.660538782e-24, "sg": 1000 * _POUND_FORCE / _FOOT, "lbm": _POUND, "ozm": _POUND / 16,
        "grain": _POUND / 7000, "stone": 14 * _POUND, "cwt shweight": 100 * _POUND, "ton": 2000 * _POUND,
        "uk_cwt lcwt hweight": 112 * _POUND, "uk_ton LTON brton": 2240 * _POUND,
    },
    "length": {"*parsec pc": 3.085677581281553e16, "pica": _INCH / 6, "ell": 1.143,
               "survey_mi": 6336000 / 3937},
    "area": {"*ar": 100, "ha": 1e4, "Morgen": 2500, "uk_acre": 4046.8564224, "us_acre": 4046.8726098742522},
    "volume": {
        "*l L lt": 1e-3, "tspm": 5e-6, "tsp": _GALLON / 768, "tbs": _GALLON / 256, "oz": _GALLON / 128,
        "cup": _GALLON / 16, "pt us_pt": _GALLON / 8, "qt": _GALLON / 4, "gal": _GALLON,
        "barrel": 42 * _GALLON, "*uk_pt": _UK_GALLON / 8, "uk_qt": _UK_GALLON / 4, "uk_gal": _UK_GALLON,
        "bushel": 0.03523907016688, "GRT regton": 100 * _FOOT**3, "MTON": 40 * _FOOT**3,
    },
    "time": {"*sec s": 1, "mn min": 60, "hr": 3600, "day d": 86400, "yr": 31557600},
    "speed": {"*m/s m/sec": 3600, "*m/h m/hr": 1, "*mph": _MILE, "kn": 1852, "admkn": 1853.184},
    "pressure": {
        "*Pa p": 1, "*atm at": _ATMOSPHERE, "*mmHg": 133.322, "Torr": _ATMOSPHERE / 760,
        "psi": _POUND_FORCE / _INCH**2,
    },
    "force": {"*N": 1, "*dyn dy": 1e-5, "*pond": 9.80665e-3, "lbf": _POUND_FORCE},
    "energy": {
        "*J": 1, "*e": 1e-7, "*c": 4.184, "*cal": 4.1868, "*eV ev": 1.602176487e-19, "*Wh wh": 3600,
        "HPh hh": 3600 * _HORSEPOWER, "flb": _FOOT * _POUND_FORCE, "BTU btu": 1055.05585262,
    },
    "power": {"*W w": 1, "HP h": _HORSEPOWER, "PS": 735.49875},
    "magnetism": {"*T": 1, "*ga": 1e-4},
    "information": {"*bit": 1, "*byte": 8},
    "temperature": {"*K kel": 1, "C cel": 1, "F fah": 5 / 9, "Rank": 5 / 9, "Reau": 1.25},
}
# These can also be squared and cubed.
_LENGTHS = {
    "*m": 1, "*ang": 1e-10, "*ly": _LIGHT_YEAR, "in": _INCH, "ft": _FOOT, "yd": 0.9144, "mi": _MILE,
    "Nmi": 1852, "Pica Picapt": _INCH / 72,
}
_FREEZING = {"K": 273.15, "kel": 273.15, "F": 32.0, "fah": 32.0, "Rank": 491.67}
_PREFIXES = {
    "Y": 1e24, "Z": 1e21, "E": 1e18, "P": 1e15, "T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3, "h": 1e2, "da": 1e1,
    "e": 1e1, "d": 1e-1, "c": 1e-2, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15, "a": 1e-18,
    "z": 1e-21, "y": 1e-24,
}
# fmt: on
_BINARY_PREFIXES = ("ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi")
_POWERS = (("length", 1, ("",)), ("area", 2, ("2", "^2")), ("volume", 3, ("3", "^3")))


class _Unit(NamedTuple):
    kind: str
    size: float
    freezing: float  # what a temperature scale reads where water freezes


@functools.cache
def _units() -> dict[str, list[_Unit]]:
    """What each name may mean, the likeliest first: "pc" is a parsec, or else a picocalorie."""
    entries = [(kind, *entry, 1, "") for kind, sizes in _SIZES.items() for entry in sizes.items()]
    for kind, power, endings in _POWERS:
        entries += [(kind, *entry, power, ending) for entry in _LENGTHS.items() for ending in endings]
    binary = {prefix: 1024.0**power for power, prefix in enumerate(_BINARY_PREFIXES, 1)}
    plain, prefixed = {}, {}
    for kind, names, size, power, ending in entries:
        takes_prefix = names.startswith("*") and (power == 1 or names != "*ly")
        prefixes = (_PREFIXES | binary if kind == "information" else _PREFIXES) if takes_prefix else {}
        for name in names.removeprefix("*").split():
            freezing = _FREEZING.get(name, 0.0)
            plain[name + ending] = _Unit(kind, size**power, freezing)
            for prefix, scale in prefixes.items():
                prefixed[prefix + name + ending] = _Unit(kind, (size * scale) ** power, freezing / scale)
    return {name: [units[name] for units in (plain, prefixed) if name in units] for name in plain | prefixed}


@function
def convert(number: StrictFloat, from_unit: str, to_unit: str) -> float:
    """A measurement in another unit of the same kind."""
    for source, target in itertools.product(_units().get(from_unit, []), _units().get(to_unit, [])):
        if source == target:
            return number
        if source.kind == target.kind:
            return (number - source.freezing) * source.size / target.size + target.freezing
    raise CellError.NA
