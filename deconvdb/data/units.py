"""Check values against their declared units, undo declared logs, and refuse logs that were not declared."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import cast

import numpy as np

from deconvdb.arrays import Floats, Mask
from deconvdb.data.tables import Units
from deconvdb.errors import InputError, nearest

LINEAR = ("counts", "cpm", "tpm", "linear")


@dataclass(frozen=True)
class Log:
    """The logarithm to `base` of x, or of x + 1."""

    base: float
    plus_one: bool = False

    def undo(self, values: Floats) -> Floats:
        if self.base == 2 and not self.plus_one:
            return np.exp2(values)
        linear = values * log(self.base)
        return (np.expm1 if self.plus_one else np.exp)(linear, out=linear)


LOGS = {"log2": Log(2), "log2p1": Log(2, True), "ln": Log(np.e), "log1p": Log(np.e, True), "log10": Log(10)}

SET_A_LOG = "set units to 'log2', 'log2p1' (for log2(x + 1)), 'ln', 'log1p' or 'log10'"

# Logs of expression peak between these, and no linear value is larger than the last.
_LOG_PEAK = (2, 30)
_LARGEST_LINEAR = 1e11
# Sums of squares of anything larger overflow.
_INFINITE = np.float64(1e100)
# The 99.9th percentile of the positive values over the 90th: below this for logs, and above it for linear values.
_LOG_TAIL = 6.5
_SAMPLED = 1_000_000


@dataclass(frozen=True)
class Scale:
    """What a matrix's values show of their units. `totals` has each sample's or cell's sum."""

    largest: float
    whole: bool
    totals: Floats
    some: Floats

    @property
    def logged(self) -> bool:
        if self.whole or not _LOG_PEAK[0] < self.largest <= _LOG_PEAK[1] or self.sums_to(100):
            return False
        high, highest = np.quantile(self.some[self.some > 0], [0.9, 0.999]) if self.some.any() else (1, np.inf)
        return bool(highest < _LOG_TAIL * high)

    def sums_to(self, total: float) -> bool:
        return bool(self.totals.any() and np.allclose(self.totals[self.totals != 0], total, rtol=2e-3))


def some_of(values: Floats) -> Floats:
    """Evenly spaced rows, or entries of a vector, that stand for all."""
    return values[:: values.size // _SAMPLED + 1]


def is_whole(values: Floats) -> bool:
    return values.dtype.kind in "iu" or bool((np.rint(values) == values).all())


def check_declared(units: str | None) -> None:
    if units is not None and units not in (*LINEAR, *LOGS):
        raise InputError(f"units is {units!r}, which is not known. {nearest(str(units), (*LINEAR, *LOGS))}")


def settle_units(name: str, scale: Scale, units: str | None, advice: Callable[[], str]) -> tuple[Units, list[str]]:
    """The units once any log is undone, and notes. `advice` gives a last sentence for a refusal."""
    if units in LOGS:
        if scale.largest > log(_LARGEST_LINEAR, LOGS[units].base):
            raise InputError(
                f"{name} is declared as {units}, but its values reach {scale.largest:,.6g}, too high for such a log. "
                "Set units to 'linear' or 'counts', or to the log that was taken."
            )
        return "linear", [f"The {units} values were brought back to a linear scale."]
    if scale.logged and units == "linear":
        return "linear", ["The values look like logs, but were used as they are, since units is 'linear'."]
    if scale.logged:
        declared = f"is declared as {units}, but " if units else ""
        raise InputError(
            f"{name} {declared}looks log-transformed: its values are fractional and reach only {scale.largest:.3g}. "
            f"If they are logs, {SET_A_LOG}; if not, set units to 'linear'.{advice()}"
        )
    if mismatch := _mismatch(scale, units):
        raise InputError(f"{name} is declared as {units}, but {mismatch}.{advice()}")
    return cast(Units, units or ("counts" if scale.whole else "linear")), []


def _mismatch(scale: Scale, units: str | None) -> str | None:
    if units == "counts" and not scale.whole:
        if scale.largest <= _LOG_PEAK[1]:
            return (
                f"its values are fractional and reach only {scale.largest:.3g}. Give counts, or set units to 'linear'"
            )
        if scale.sums_to(1e6) or scale.sums_to(1e4):
            return f"its values are fractional and sum to {scale.totals.max():,.0f} throughout. Set units to 'linear'"
    if units in ("cpm", "tpm"):
        # Normalisation factors such as TMM move a sum by some tens of percent, and a subset of genes only lowers it.
        if np.median(scale.totals) > 1.5e6 or scale.largest > 1.5e6:
            return f"its sums reach {scale.totals.max():,.0f}, well over a million. Set units to 'counts' or 'linear'"
        if 0 < scale.largest <= _LOG_PEAK[0]:
            return f"its values reach only {scale.largest:.3g}. Set units to 'linear'"
    return None


def to_linear(
    name: str, values: Floats, units: str | None, where: Callable[[int, int], str], advice: Callable[[], str]
) -> tuple[Floats, Units, list[str]]:
    """A genes x samples matrix on a linear scale, with its units and notes. `where` names a row and column."""
    smallest, largest = float(values.min()), float(values.max())
    if (wrong := unusable(values, smallest, largest, units)) is not None:
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        raise bad_value(name, values[row, column], where(int(row), int(column)), int(wrong.sum()), units, advice())
    some = some_of(values)
    if smallest > -np.inf and (scaling := _scaling(some, smallest, largest)) and units != "linear":
        raise InputError(
            f"{name} looks {scaling}, which removes the differences between genes and cannot be undone. "
            "Give the values from before that step; if there was none, set units to 'linear'."
        )
    totals = np.zeros(0) if units in LOGS else values.sum(axis=0)
    settled, notes = settle_units(name, Scale(largest, is_whole(some), totals, some), units, advice)
    return LOGS[units].undo(values) if units in LOGS else values, settled, notes


def _scaling(values: Floats, smallest: float, largest: float) -> str | None:
    varying = values[np.ptp(values, axis=1) > 0]
    if len(varying) < 10:
        return None
    for axis, each in ((1, "gene"), (0, "sample")):
        if smallest < 0 and (abs(varying.mean(axis=axis)) < 0.02 * varying.std(axis=axis)).mean() > 0.9:
            return f"centred, or turned into z-scores, within each {each}"
    if largest == 1 and not is_whole(varying) and (varying.max(axis=1) == 1).mean() > 0.9:
        return "scaled to a maximum of 1 within each gene"
    return None


def may_be_negative(units: str | None) -> bool:
    return units in LOGS and not LOGS[units].plus_one


def unusable(values: Floats, smallest: float, largest: float, units: str | None) -> Mask | None:
    """The missing and infinite values, or else the negative ones, if the extremes show that there are any."""
    if not largest < _INFINITE:
        return ~(values < _INFINITE)
    return values < 0 if smallest < 0 and not may_be_negative(units) else None


def bad_value(name: str, value: float, where: str, count: int, units: str | None, advice: str) -> InputError:
    """The error for a missing, infinite or negative value, the first of `count`."""
    more = f", and {count - 1:,} more like it" if count > 1 else ""
    if np.isnan(value):
        problem, fix = "a missing value", "Fill it in, or remove the gene or the sample"
    elif value > 0:
        problem, fix = "an infinite value", "Correct it, or remove the gene"
    else:
        problem = f"the negative value {value:.6g}"
        fix = (
            f"That cannot be {units}: correct it or the units"
            if units in LOGS
            else f"Expression cannot be negative. If these are logs, {SET_A_LOG}"
        )
        fix += ". Scaled values such as z-scores cannot be used"
    return InputError(f"{name} has {problem} for {where}{more}. {fix}.{advice}")
