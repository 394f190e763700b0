"""Lookups, criteria and ranks in kernels, as probes of tables that the host builds once."""

from formulacl.compiler.lowering.forms import Form

FORMS: dict[str, Form] = {}
