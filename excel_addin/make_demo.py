"""Write a workbook with regfuncs' formulas beside Excel's own: python make_demo.py [OUT.xlsx]"""

import sys
from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.worksheet.formula import ArrayFormula

ROWS = [(4, 5.5), (5, 5.6), (6, 5.8), (7, 5.7), (8, 5.4), (9, 5.0), (10, 4.8), (11, 4.7), (12, 4.7), (13, 4.5)]
DATA, WITH_HEADER = "B2:B11,A2:A11", "B1:B11,A1:A11"


def demo() -> Workbook:
    book = Workbook()
    sheet = book.active
    sheet.title = "Demo"
    sheet.append(["years_after_2000", "murders_per_100k", None, None, "Function", "Excel", "regfuncs"])
    for row in ROWS:
        sheet.append(row)
    calls = [f"{name}({DATA})" for name in ("SLOPE", "INTERCEPT", "RSQ", "CORREL", "STEYX")] + [f"FORECAST(18,{DATA})"]
    for row, call in enumerate(calls, 2):
        sheet[f"E{row}"], sheet[f"F{row}"], sheet[f"G{row}"] = call.partition("(")[0], f"={call}", f"=REGR_{call}"
    sheet["E9"], sheet["F9"] = "Equation", f"=REGR_EQUATION({DATA})"
    sheet["E10"], sheet["F10"] = "p-value", f'=REGR_STAT("p_value",{DATA})'
    # openpyxl cannot write a formula that spills, so these are array formulas of the right size.
    for cells, formula in ("C1:C11", "RESIDUALS"), ("A14:G33", "SUMMARY"):
        sheet[cells.partition(":")[0]] = ArrayFormula(cells, f"=REGR_{formula}({WITH_HEADER})")
    for cell in sheet[1]:
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = 27 if cell.column == 1 else 18
    return book


if __name__ == "__main__":
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "regfuncs_demo.xlsx")
    with path.open("xb") as file:  # never replaces a file
        demo().save(file)
    print(f"Wrote {path}")
