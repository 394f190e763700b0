"""Formulas and function bodies to IR, and IR to source text. Nothing here touches a device."""
