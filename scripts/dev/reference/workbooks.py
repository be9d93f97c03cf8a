"""Writes the workbooks in tests/fixtures/dataset/. It needs openpyxl and xlwt."""

from datetime import date, datetime, time
from pathlib import Path

import xlwt
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904

FOLDER = Path(__file__).parents[3] / "tests/fixtures/dataset"
HEADER = ["instruction", "output"]


def save(name, sheets, finish=lambda book: None):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    finish(book)
    book.save(FOLDER / name)


def finish_titled(book):
    book["Rows"].merge_cells("A1:C1")
    book["Rows"].merge_cells("C4:C5")
    book["Draft"].sheet_state = "hidden"


rows = [
    ["Questions, spring"],
    [],
    ["Instruction ", "Output", "System"],
    ["Name a knot.", " The bowline,\n潮 🚣 ", "Be brief."],
    ["Name a sail.", "The jib."],
    [],
    ["Name a fish.", "Cod."],
]
save("titled.xlsx", {"Notes": [["Read me"]], "Rows": rows, "Draft": [HEADER, ["Q", "A"]]}, finish_titled)
save("splits.xlsx", {"train": [HEADER, ["Q", "A"]], "test": [HEADER, ["R", "B"]]})

VALUES = [
    (42, "General"),
    (0.1 + 0.2, "General"),
    (123456789012345, "General"),
    (0.15, "0%"),
    (7, "000"),
    (1234.5, "#,##0.00"),
    (date(2026, 2, 1), "mm-dd-yy"),
    (datetime(2026, 2, 1, 13, 4, 5), "d/m/yyyy h:mm:ss"),
    (time(9, 30), "h:mm AM/PM"),
    (True, "General"),
    ("#N/A", "General"),
    ("=1+1", "General"),
]


def finish_values(book):
    book.epoch = CALENDAR_MAC_1904
    for row, (_, number_format) in enumerate(VALUES, start=2):
        book["Values"].cell(row, 2).number_format = number_format


save("values.xlsx", {"Values": [HEADER, *[["Q", value] for value, _ in VALUES]]}, finish_values)

old = xlwt.Workbook()
sheet = old.add_sheet("Rows")
for row, cells in enumerate([HEADER, ["Café?", "潮"]]):
    for column, cell in enumerate(cells):
        sheet.write(row, column, cell)
old.save(str(FOLDER / "old.xls"))
