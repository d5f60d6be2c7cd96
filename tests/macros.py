"""A built add-in's VBA: read back by olevba, and run in pyOpenVBA's interpreter."""

from oletools.olevba import VBA_Parser
from pyopenvba.apps.excel import ExcelApplication

# Excel's XlCVError enumeration, and #BUSY!, which is newer than it.
CVERR = {"#NULL!": 2000, "#DIV/0!": 2007, "#VALUE!": 2015, "#REF!": 2023, "#NAME?": 2029, "#NUM!": 2036, "#N/A": 2042}
CVERR |= {"#GETTING_DATA": 2043, "#SPILL!": 2045, "#CONNECT!": 2046, "#BLOCKED!": 2047, "#UNKNOWN!": 2048}
CVERR |= {"#FIELD!": 2049, "#CALC!": 2050, "#BUSY!": 2051}


def modules_of(path):
    parser = VBA_Parser(str(path))
    found = {name.partition(".")[0]: code.replace("\r\n", "\n") for *_, name, code in parser.extract_macros()}
    parser.close()
    return found


def excel_with(**modules):
    app = ExcelApplication()
    app.add_workbook()
    for name, source in modules.items():
        app.add_module(source, name=name)
    return app
