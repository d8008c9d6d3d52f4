"""The report that all tasks share: one self-contained page of tables and pictures."""

from neurospine.reports.curved import CurvedView
from neurospine.reports.page import Figure, Report
from neurospine.reports.picture import Label, Line, Outline, Picture
from neurospine.reports.slices import SliceView, display_window, to_grey
from neurospine.reports.table import Table, as_text, number

__all__ = [
    "CurvedView",
    "Figure",
    "Label",
    "Line",
    "Outline",
    "Picture",
    "Report",
    "SliceView",
    "Table",
    "as_text",
    "display_window",
    "number",
    "to_grey",
]
