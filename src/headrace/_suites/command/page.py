"""The command suite's results: the commands ranked, their memory, and their time against each parameter."""

from headrace.page import Bars, Fastest, Lines, Page, Speedup

PAGE = Page(
    [Fastest(), Speedup(), Bars(), Lines(), Bars("Peak memory", "peak_memory")],
    title="Commands",
    contender="cmd",
)
