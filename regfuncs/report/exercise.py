"""The Exercise sheet, with the data, empty cells and questions, and the Answers sheet."""

from collections.abc import Sequence
from typing import Any

from regfuncs import tables
from regfuncs.fitting.predictions import predict_at
from regfuncs.report import styles, worked
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, Data, legend, write_heading
from regfuncs.report.equation import equation
from regfuncs.report.live import Live, factor, guarded, is_number, text, written
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject
from regfuncs.report.terms import Terms

QUESTION_SPAN = 8
_LINE_QUESTIONS = (
    "What is the mean of x, x̄?",
    "What is the mean of y, ȳ?",
    "What is SS_X?",
    "What is SS_Y?",
    "What is SS_XY?",
    "What is the slope of the least-squares line?",
    "What is its intercept?",
    "What is the correlation, r?",
    "What share of the variation in y does x explain, r²?",
)


def _at(subject: Subject, point: Sequence[Any]) -> str:
    return " and ".join(f"{name} is {value}" for name, value in zip(subject.fit.model.predictors, point, strict=False))


def write_exercise(sheet: Sheet, answers: Sheet, subject: Subject, points: Sequence[Sequence[Any]]) -> None:
    data, fit = Data(sheet, subject, Terms(subject)), subject.fit
    data.write_inputs()
    predictions = {
        f"What does the fit predict where {_at(subject, point)}?": predict_at(point, subject.original)
        for point in points
    }
    if subject.is_textbook and subject.has_working:
        note = f"{legend(subject)} Fill in the table, and then answer the questions.".strip()
        _write_blank_table(data)
        derivation, steps = worked.write_worked(answers, subject, data)
        steps.section("The equation" + " and its predictions" * bool(points))
        answers.put(steps.row, 1, equation(derivation), styles.EQUATION, worked.SPAN)
        steps.row += 1
        intercept, slope = derivation.coefficients
        for point, found in zip(points, predictions.values(), strict=True):
            (value,) = subject.xs_at([point])[0].tolist()
            x = Live(f"({value!r})" if is_number(value) else "NA()", value)
            numbers = text(written(intercept, 6, subject.y_spread), " + ", factor(slope), " × ", factor(x, 12))
            symbols = "intercept + slope · x"
            if subject.has_way_back:
                symbols, numbers = f"e^({symbols})", text("e^(", numbers, ")")
            result = guarded(data.way_back(derivation.at([x.formula], "")[0]), found["fitted"])
            name = (
                f"At {', '.join(map(str, point[: len(fit.model.predictors)]))}"
                + " (an extrapolation)" * found["extrapolation"]
            )
            steps.add(
                name,
                symbols,
                numbers,
                result,
                styles.format_for(styles.magnitude([result.value, subject.y_spread])),
            )
        questions = [*_LINE_QUESTIONS, *predictions]
    else:
        shape = f"a polynomial of degree {fit.model.degree}" if fit.model.degree > 1 else "a linear equation"
        shape = shape if subject.is_plain else f"the model {fit.formula}"
        method, has = "weighted " * fit.model.is_weighted, "with" if fit.model.has_intercept else "without"
        note = f"Fit {shape} for {fit.response} by {method}least squares, {has} an intercept."
        note = " ".join(filter(None, [note, tables.baselines_sentence(fit)]))
        known = {f"What is the coefficient of {term['term']}?": term["estimate"] for term in fit.terms()}
        known |= {"What is r²?": fit.r2, "What is the standard error, σ?": fit.sigma}
        known |= {question: found["fitted"] for question, found in predictions.items()}
        write_heading(
            answers, subject, "Answers", f"For the data as first given. {tables.caveat(fit) or ''}", QUESTION_SPAN + 1
        )
        _write_questions(answers, HEADER_ROW, known)
        questions = list(known)
    write_heading(sheet, subject, "Exercise", note, max(worked.SPAN, data.last_column))
    _write_questions(sheet, FIRST_ROW + subject.count + 2, dict.fromkeys(questions, ""))


def _write_blank_table(data: Data) -> None:
    sheet, count, columns = data.sheet, data.subject.count, worked.columns_of(data)
    sheet.widen(columns["dxdy"], 15)
    sheet.put(FIRST_ROW + count, 1, "Σ", styles.LABEL._replace(bold=True))
    for name, column in columns.items():
        first = count if column <= data.last_input else 0
        sheet.put(HEADER_ROW, column, data.titles.get(column, tables.WORKED_TITLES[name]), styles.HEADER)
        sheet.fill(FIRST_ROW + first, column, [None] * (count + 1 - first), styles.BLANK)


def _write_questions(sheet: Sheet, row: int, answers: dict[str, Any]) -> None:
    for number, (question, answer) in enumerate(answers.items(), 1):
        sheet.put(row + number - 1, 1, f"{number}. {question}", styles.PROSE, QUESTION_SPAN)
        look = styles.BLANK if answer == "" else styles.RESULT.showing(styles.format_for(styles.magnitude([answer])))
        sheet.put(row + number - 1, QUESTION_SPAN + 1, None if answer == "" else guarded("", answer).value, look)
