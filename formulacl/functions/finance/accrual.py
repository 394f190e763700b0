"""Interest accrued on a security with coupons."""

from __future__ import annotations

from typing import Annotated

from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import StrictFloat, StrictInt, WhenEmpty, function
from formulacl.functions.core.serials import day_of
from formulacl.functions.daycount import ACTUAL_360, EUROPEAN_30_360, days_30_360, days_between
from formulacl.functions.finance.schedule import period_at, term
from formulacl.sheet.values import CellError


@function
def accrint(
    context: Context,
    issue: StrictFloat,
    first_interest: StrictFloat,
    settlement: StrictFloat,
    rate: StrictFloat,
    par: Annotated[StrictFloat, WhenEmpty(1000.0)],
    frequency: StrictInt,
    basis: StrictInt = 0,
    from_issue: bool = True,
) -> float:
    """The interest accrued on a security with coupons, from its issue to settlement."""
    issued, settled = term(issue, settlement, basis, context.date1904)
    first = day_of(first_interest, context.date1904)
    if rate <= 0 or par <= 0:
        raise CellError.NUM
    # Excel counts from one coupon date: on to settlement, even if that lies behind, and back to the issue.
    opening = period_at(first - 1, first, frequency, basis)
    pivot = period_at(settled - 1, first, frequency, basis) if from_issue and settled > first else opening
    periods = days_between(max(issued, pivot.start), settled, basis) / opening.length
    if issued < pivot.start:
        oldest = period_at(issued, first, frequency, basis)
        whole = oldest.remaining - pivot.remaining
        if issued > oldest.start:
            whole -= 1
            length = oldest.length
            if basis in (ACTUAL_360, EUROPEAN_30_360):
                length = days_30_360(oldest.start, oldest.end, basis == EUROPEAN_30_360)
            periods += days_between(issued, oldest.end, basis) / length
        periods += whole if from_issue else 0
    return par * rate / frequency * periods
