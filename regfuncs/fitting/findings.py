"""What the command finds out beside each group's fit."""

from collections.abc import Sequence

from regfuncs.core.diagnostics import Verdict
from regfuncs.fitting.forecasts import NO_STEPS, steps_of
from regfuncs.fitting.groups import Group
from regfuncs.fitting.predictions import invert_at, predict_at
from regfuncs.fitting.verdicts import verdicts_of
from regfuncs.sources.points import parse_point
from regfuncs.sources.readings import read_readings
from regfuncs.sources.table import Table
from regfuncs.tables import Findings

MOST_JUDGED = 1000  # groups


def findings_of(
    table: Table,
    groups: Sequence[Group],
    level: float,
    predict: Sequence[str],
    forecast: int | None,
    inverse: Sequence[str],
    replicates: int,
    predicts_file: bool = False,
) -> list[Findings]:
    points = [parse_point(text, groups[0].fit) for text in predict]
    readings = read_readings(inverse, groups[0].fit, replicates)
    forecasts = [NO_STEPS] * len(groups) if forecast is None else steps_of(table, groups, forecast)
    predicts = bool(points or forecast or predicts_file)
    verdicts = verdicts_of(table, groups[:MOST_JUDGED], predicts or bool(readings))
    return [
        Findings(
            level,
            [predict_at(point, group.fit, level) for point in points],
            [predict_at([value], group.fit, level) for value in steps.values],
            [invert_at(reading, group.fit, level) for reading in readings],
            verdicts[place] if place < len(verdicts) else Verdict(),
            steps.rule,
            predicts,
        )
        for place, (group, steps) in enumerate(zip(groups, forecasts, strict=True))
    ]
