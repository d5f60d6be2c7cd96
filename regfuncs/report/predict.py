"""The Predict sheet: cells for new x, with the fitted value and both intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from openpyxl.utils import get_column_letter

from regfuncs.fitting.predictions import predict_at
from regfuncs.report import styles
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, Derivation, write_heading
from regfuncs.report.live import Live, guarded, text, when
from regfuncs.report.residuals import Errors
from regfuncs.report.sheet import Sheet
from regfuncs.sources.points import as_numbers
from regfuncs.tables import INTERVAL_TITLES

SPARE_ROWS = 6
_NOTE = "The first interval is for the mean of y at that x, and the second for one new value; both are 95%."


def write_predict(sheet: Sheet, derivation: Derivation, errors: Errors, points: Sequence[Sequence[Any]]) -> None:
    data, subject = derivation.data, derivation.data.subject
    fit, inputs = subject.fit, len(data.x_names)
    mark_column = inputs + len(INTERVAL_TITLES) + 1
    how = (
        "Type values into the shaded cells. "
        if sheet.live
        else f"{subject.liveness()} Ask for predictions with --predict. "
    )
    weight = " The second depends on the new value's weight, so it is left out." * (subject.weights is not None)
    write_heading(sheet, subject, "Predict", how + _NOTE + weight, mark_column)
    sheet.headers(HEADER_ROW, 1, [*map(text, data.x_names), *INTERVAL_TITLES.values()])
    sheet.put(HEADER_ROW, mark_column, "Note", styles.MARK_HEADER)
    sheet.repeat_header(HEADER_ROW)
    sheet.widen(mark_column, 17)

    numbers = [as_numbers(point) for point in points]
    rows = len(points) + SPARE_ROWS * sheet.live
    for index, name in enumerate(fit.model.predictors):
        values = [point[index] for point in numbers]
        look = (styles.INPUT if sheet.live else styles.NUMBER).showing(
            styles.input_format(values + subject.xs[:, index].tolist(), name in fit.dates)
        )
        sheet.fill(FIRST_ROW, index + 1, values + [None] * (rows - len(points)), look)
        sheet.widen(index + 1, len(look.number_format) + 3)

    predictions = [predict_at(point, subject.fit) for point in points]
    size = styles.magnitude([*subject.y.tolist(), *[prediction["fitted"] for prediction in predictions]])
    look = styles.NUMBER.showing(styles.format_for(size or 1, fit.sigma or 0))
    for index in range(rows):
        row, found = FIRST_ROW + index, predictions[index] if index < len(points) else {}
        xs = [sheet.near(row, column) for column in range(1, inputs + 1)]
        is_filled = f"COUNT({sheet.near(row, 1, inputs)})={inputs}"
        terms = derivation.terms(xs) if sheet.live else []
        if terms:
            equations = subject.equations
            point = np.array([numbers[index] if found else [np.nan] * inputs])
            values = (equations.terms(point) - equations.means)[0].tolist()
            for column, (term, value) in enumerate(zip(terms, values, strict=True), mark_column + 1):
                sheet.put(row, column, guarded(f'IF({is_filled},{term},"")', value, ""))
                sheet.page.column_dimensions[get_column_letter(column)].hidden = True
        value, variance = derivation.at(xs, sheet.near(row, mark_column + 1, mark_column + len(terms)))
        fitted, error, t = sheet.near(row, inputs + 1), sheet.near(row, inputs + 2), f"TINV(0.05,{errors.df})"
        new = f"{t}*SQRT({error}^2+{errors.sigma}^2)"
        formulas = [f'IF({is_filled},{value},"")', f"{errors.sigma}*SQRT({variance})+0*{fitted}"]
        formulas += [f"{fitted}-{t}*{error}", f"{fitted}+{t}*{error}", f"{fitted}-{new}", f"{fitted}+{new}"]
        formulas[4:] = formulas[4:] if subject.weights is None else ['""'] * 2
        for column, (name, formula) in enumerate(zip(INTERVAL_TITLES, formulas, strict=True), inputs + 1):
            sheet.put(row, column, guarded(formula, found.get(name), ""), look._replace(bold=name == "fitted"))
            sheet.widen(column, max(14, len(f"{min(size, 1e12):,.0f}{look.number_format}")))
        outside = ",".join(
            f"{x}<{low},{x}>{high}" for x, (low, high) in zip(xs, map(data.ends, range(inputs)), strict=True)
        )
        mark: Live = when(f"AND({is_filled},OR({outside}))", bool(found.get("extrapolation")), "extrapolation", "")
        sheet.put(row, mark_column, mark, styles.MARK)
