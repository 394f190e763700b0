"""A workbook as a function of arrays: `Workbook.compile`, and the `Model` that it gives."""
