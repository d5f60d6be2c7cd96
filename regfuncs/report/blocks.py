"""The numbered tables of a Worked sheet."""

from collections.abc import Sequence

from regfuncs.report import styles
from regfuncs.report.live import Live
from regfuncs.report.sheet import Sheet


class Blocks:
    """Writes numbered tables down a sheet, with a column for each term."""

    def __init__(self, sheet: Sheet, span: int) -> None:
        self.sheet, self.span, self.row, self.number = sheet, span, 3, 0
        self.names: Sequence[str | Live] = ()  # the terms'

    def start(self, title: str, note: str, columns: Sequence[str | Live]) -> None:
        self.row, self.number = self.row + 1, self.number + 1
        self.sheet.put(self.row, 1, f"{self.number}. {title}", styles.HEADING, self.span)
        self.sheet.put(self.row + 1, 1, note, styles.NOTE, self.span)
        self.sheet.headers(self.row + 2, 1, ["", *columns])
        self.row += 3

    def count(self, label: str, content: Live) -> Live:
        cell = self.sheet.put(self.row, 2, content, styles.NUMBER.showing(styles.WHOLE))
        self.line(label, [])
        return cell

    def line(self, label: str | Live, contents: Sequence[Live | float], scales: Sequence[float] = ()) -> list[Live]:
        return self.lines([label], [contents], [scales or [0.0] * len(contents)])[0]

    def lines(
        self, labels: Sequence[str | Live], rows: Sequence[Sequence[Live | float]], scales: Sequence[Sequence[float]]
    ) -> list[list[Live]]:
        """With one format to a column. Beside its natural scale, a cell's rounding noise shows as 0."""
        looks, cells = [], []
        for contents, own in zip(zip(*rows, strict=True), zip(*scales, strict=True), strict=True):
            values = [content.value if isinstance(content, Live) else content for content in contents]
            sizes = [styles.magnitude([value, scale / 1000]) for value, scale in zip(values, own, strict=True)]
            form = styles.column_format(max(sizes), min(own) / 10) if len(rows) > 1 else styles.format_for(sizes[0])
            looks.append(styles.NUMBER.showing(form))
        for label, contents in zip(labels, rows, strict=True):
            self.sheet.put(self.row, 1, label, styles.LABEL)
            pairs = enumerate(zip(contents, looks, strict=True), 2)
            cells.append([self.sheet.put(self.row, column, content, look) for column, (content, look) in pairs])
            self.row += 1
        return cells

    def last_rows(self, rows: int, columns: int, first_column: int = 2) -> str:
        return self.sheet.ref(self.row - rows, first_column, self.row - 1, first_column + columns - 1)
