"""The pytest suite's results: a bar for each test."""

from headrace.page import Bars, Page

PAGE = Page([Bars("Time per call", wide=True)], title="pytest benchmarks")
