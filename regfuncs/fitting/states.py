"""A fit in parts: `State`, and making one of variables in memory or of a Table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from regfuncs.core import pooling
from regfuncs.core.curves import with_curve
from regfuncs.core.design import of_arguments
from regfuncs.core.plan import Options, check_names, default_names
from regfuncs.core.portable import Sums, heading_of, read_sums
from regfuncs.core.saving import levels_in
from regfuncs.core.stored import fields_of
from regfuncs.fitting.groups import design_of, inputs_of
from regfuncs.result import Fit
from regfuncs.sources.table import Table, literal
from regfuncs.sources.variables import Variables


@dataclass(frozen=True, repr=False)
class State:
    """The sums of some rows, from which their fit follows. States of one model add up with `+` or `sum`."""

    _sums: Sums

    @property
    def n(self) -> int:
        """The number of rows used."""
        return int(self._sums.counts[0])

    def finish(self, min_n: int = 0) -> Fit:
        """The fit of all the rows that were added. With fewer than `min_n` there is none."""
        return Fit(*pooling.finish([self._sums], min_n)[0])

    def to_struct(self) -> dict[str, Any]:
        """The fields of `regr_state`'s struct."""
        return self._sums.to_struct()

    @classmethod
    def from_struct(cls, struct: Mapping[str, Any]) -> "State":
        """The state that `regr_state` or `regr_merge` returned, fetched from a query, a table or a Parquet file."""
        return cls(read_sums(fields_of(struct)))

    def __add__(self, other: object) -> "State":
        return State(pooling.merge([self._sums, other._sums])) if isinstance(other, State) else NotImplemented

    def __radd__(self, other: object) -> "State":
        return self if type(other) is int and other == 0 else NotImplemented  # `sum` starts from 0

    def __reduce__(self) -> tuple[Any, ...]:
        return State.from_struct, (self.to_struct(),)

    def __repr__(self) -> str:
        return f"<State of {heading_of(self._sums.design)}, {self.n:,} rows>"


State.__module__ = "regfuncs"  # so that a pickle outlasts a move of this module


def sums_of_variables(variables: Variables, options: Options) -> list[Sums]:
    """For each group, or just one."""
    columns, names = [column for _, column in variables.columns], variables.names
    count = len(columns) - 1 - variables.is_weighted
    options.check(1 if variables.design else count)
    check_names(() if variables.design else names or ())
    design = variables.design or of_arguments(
        variables.response, names or default_names(count), bool(options.intercept), options.degree
    )
    design = with_curve(design.with_kinds("".join(own.kind for own in columns[: count + 1])), options.curve)
    gatherer = pooling.Gatherer(design, columns, names is not None, variables.design is not None)
    if not variables.groups:
        return gatherer.gather(columns)
    return gatherer.gather(columns, variables.groups.codes, len(variables.groups.keys))


def sums_of_table(table: Table, options: Options) -> Sums:
    design = design_of(table, options)
    arguments = [f"row({', '.join(inputs_of(table, design))})", f"design := {literal(design.to_json())}"]
    arguments += [f"is_formula := {bool(table.selection.formula)}", *["weights := w" for _ in table.columns("w")]]
    outputs = f"{table.audit.sql if table.audit else 'NULL'}, __regr_state({', '.join(arguments)})"
    ((audited, struct),) = table.rows.aggregate(outputs).fetchall()
    sums = read_sums(struct)
    if table.audit:
        table.audit.verify(audited)
        for levels in levels_in(heading_of(sums.design), [sums]).values() if design.categories else ():
            table.audit.verify_levels(levels)
    return sums
