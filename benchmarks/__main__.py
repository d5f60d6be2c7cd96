import click

from benchmarks import jobs, models, programs, spark, sql, states
from benchmarks.harness import HEADER, measure

SUITES = {
    suite.__name__: suite
    for suite in (
        sql.lines,
        sql.groups,
        sql.windows,
        sql.kinds,
        sql.predictors,
        sql.answers,
        models.categories,
        models.errors,
        jobs.jobs,
        programs.arrays,
        programs.commands,
        programs.untidy,
        programs.reports,
        programs.formulas,
        states.states,
        spark.spark,
    )
}


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--scale", default=1.0, help="Multiply the row counts by this.")
@click.option("--rounds", default=5, help="Report the best of this many runs.")
def main(suites: tuple[str, ...], scale: float, rounds: int) -> None:
    """Time the suites (all by default), and print a Markdown table."""
    click.echo(HEADER)
    for name in suites or SUITES:
        for workload in SUITES[name](scale):
            click.echo(measure(workload, rounds))


main()
