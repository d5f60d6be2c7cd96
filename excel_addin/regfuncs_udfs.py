"""For xlwings' own Import Functions: put this file beside a workbook and name it under UDF Modules."""

from regfuncs.excel import *  # noqa: F403
