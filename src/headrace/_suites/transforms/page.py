"""The transform race's results: the libraries ranked, and their time against the image's size."""

from headrace.page import Bars, Lines, Page

PAGE = Page([Bars(), Lines()], title="Transform race", contender="library")
