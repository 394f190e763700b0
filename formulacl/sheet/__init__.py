"""Values, addresses, column storage and groups: a workbook in memory."""
