"""The Summary's copy of the answers that were asked for."""

from regfuncs.report import styles
from regfuncs.report.answers import Answers
from regfuncs.report.live import Live, text
from regfuncs.report.sheet import Sheet

MOST_ROWS = 12


def write_excerpt(sheet: Sheet, row: int, table: Answers, percent: str, span: int) -> int:
    """Of a long table, only the first row and the last. Returns the row for whatever comes next."""
    columns = [*table.given, table.estimate, *(table.band[:2] if table.band else ())]
    if not table.asked or len(columns) + bool(table.notes) > span:
        return row
    shown = range(table.asked) if table.asked <= MOST_ROWS else (0, table.asked - 1)
    title = f"{table.title}, with {percent} intervals{table.band.purpose}" if table.band else table.title
    title += f" (the first and last of {table.asked:,})" * (len(shown) < table.asked)
    sheet.put(row, 1, title, styles.HEADING, span)
    names = [text(column.title) for column in (*table.given, table.estimate)]
    sheet.headers(row + 1, 1, [*names, *["Lower", "Upper"] * bool(table.band)], first_left=True)
    for line, index in enumerate(shown, row + 2):
        for place, column in enumerate(columns, 1):
            look = styles.LABEL if place == 1 else styles.RESULT if column is table.estimate else styles.NUMBER
            form = "General" if column.form == styles.TEXT else column.form  # or a formula would be taken for text
            sheet.put(line, place, copy_of(column.cells[index]), look.showing(form))
        if table.notes:
            note = copy_of(table.notes.cells[index])
            sheet.put(line, len(columns) + 1, note, styles.MARK._replace(wrap=True), span - len(columns))
    row += len(shown) + 2
    if table.lack:
        sheet.put(row, 1, table.lack, styles.NOTE, span)
    return row + 1 + bool(table.lack)


def copy_of(cell: Live) -> Live:
    return Live(f'IF({cell}="","",{cell})', "" if cell.value is None else cell.value)
