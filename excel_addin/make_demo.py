"""Write a workbook with regfuncs' formulas beside Excel's own: python make_demo.py [OUT.xlsx]"""

import sys
from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.worksheet.formula import ArrayFormula

ROWS = [(4, 5.5), (5, 5.6), (6, 5.8), (7, 5.7), (8, 5.4), (9, 5.0), (10, 4.8), (11, 4.7), (12, 4.7), (13, 4.5)]
DATA, WITH_HEADER = "B2:B11,A2:A11", "B1:B11,A1:A11"

# The other sheets, whose data are made up: each one's rows, and its formulas by the cells that they fill.
JOBS = [
    (
        "Growth",
        [
            ("month", "users", None, "GROWTH", "REGR_GROWTH", None, "LOGEST", None, "REGR_LOGEST"),
            *enumerate([120, 139, 171, 198, 240, 279], 1),
            (7,),
            (8,),
        ],
        {
            "D2:D9": "GROWTH(B2:B7,A2:A7,A2:A9)",
            "E2:E9": "REGR_GROWTH(B2:B7,A2:A7,A2:A9)",
            "G2:H2": "LOGEST(B2:B7,A2:A7)",
            "I2:J2": "REGR_LOGEST(B2:B7,A2:A7)",
        },
    ),
    (
        "Calibration",
        [
            ("mg_per_ml", "A595", None, "unknown"),
            *[(0.1, 0.071, None, 0.402), (0.2, 0.135, None, 0.188), (0.4, 0.262, None, 0.555)],
            *[(0.6, 0.398), (0.8, 0.519), (1.0, 0.651)],
        ],
        {"E1:H4": "REGR_INVERSE(D1:D4,B1:B7,A1:A7)"},
    ),
    (
        "Model",
        [
            ("sales", "staff", "region", None, "staff", "region"),
            *[(9, 1, "east", None, 4, "east"), (14, 2, "east", None, 4, "west"), (16, 3, "east")],
            *[(13, 1, "west"), (19, 2, "west"), (22, 3, "west")],
        ],
        {
            "G1:L3": 'REGR_SCORE(E1:F3,"sales ~ staff + region",A1:C7)',
            "A10:G36": 'REGR_MODEL("sales ~ staff + region",A1:C7)',
        },
    ),
]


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
    for title, rows, spills in JOBS:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells, formula in spills.items():
            sheet[cells.partition(":")[0]] = ArrayFormula(cells, f"={formula}")
    for sheet in book:
        for cell in sheet[1]:
            cell.font = Font(bold=True)
            sheet.column_dimensions[cell.column_letter].width = 27 if cell.column == 1 else 18
    return book


if __name__ == "__main__":
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "regfuncs_demo.xlsx")
    with path.open("xb") as file:  # never replaces a file
        demo().save(file)
    print(f"Wrote {path}")
