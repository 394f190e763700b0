"""Lookups, criteria and ranks in kernels, as probes of tables that the host builds once.

Where a range is too short to be worth a table, or its values differ between lanes, a loop goes through it.
"""

from formulacl.compiler.lowering.forms import Form
from formulacl.compiler.queries import criteria, lookups, ranks, subtotals

FORMS: dict[str, Form] = {**lookups.FORMS, **criteria.FORMS, **ranks.FORMS, **subtotals.FORMS}
