"""The report: a workbook whose formulas restate the fit, saved with the core's values in them."""
