"""One table of cases through every front end."""

import pytest
from cases import CASES
from front_ends import FRONT_ENDS
from helpers import close


@pytest.mark.parametrize("front_end", FRONT_ENDS)
@pytest.mark.parametrize("name", CASES)
def test_front_end_gives_the_exact_answer(name, front_end):
    y, xs, expected, options = CASES[name]
    fit = FRONT_ENDS[front_end](y, xs, **options or {})
    for field, value in expected.items():
        assert fit[field] == (list(map(close, value)) if isinstance(value, list) else close(value)), field


@pytest.mark.parametrize("name", CASES)
def test_sql_and_python_agree_to_the_last_bit(name):
    y, xs, _, options = CASES[name]
    in_python, in_sql = (FRONT_ENDS[way](y, xs, **options or {}) for way in ("python", "sql"))
    assert list(in_python) == list(in_sql)
    assert in_python | {"model": None} == in_sql | {"model": None}
