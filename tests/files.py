"""What the tests of files share: saving one, and forcing each way of running the rules."""

import pytest

from regfuncs.sources.files import delimited, formats, rules
from regfuncs.sources.files.grid import Irregular, Parsed


def _never(*_):
    raise Irregular


WAYS = {
    "as it chooses": [],
    "streamed as text": [(rules.Rules, "plain_columns", lambda *_: Parsed())],
    "loaded by DuckDB": [(formats, "stream", _never)],
    "parsed by Python": [(delimited, "as_it_is", lambda *_: None)],
}


def force(way, patch):
    for change in WAYS[way]:
        patch.setattr(*change)


@pytest.fixture(params=WAYS)
def each_way(request, monkeypatch):
    force(request.param, monkeypatch)


@pytest.fixture
def save(tmp_path):
    def write(content, name="sales.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
