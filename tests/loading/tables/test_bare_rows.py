"""The short cut for text without quotes or spaces finds the rows that the pattern finds."""

from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytest.importorskip("pyarrow")

from headrace._loading.samples.tables import rows

PIECES = [b"a,b\n", b"a,\n", b"a,b\r\n", b"a\n", b",", b"a", b"\n", b"\r", b"\t", b" ", b'"', b"\xff"]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map(b"".join), st.integers(1, 2), st.booleans())
@example(b"a,b\n,\na,b\n", 2, True)
@example(b"a,b\rc\na,b\r\n", 2, True)
@example(b"a\t,b\na,", 2, False)
def test_the_short_cut_changes_no_row(text, width, last):
    def found():
        return vars(rows.Rows(text, rows.Dialect(",", True, width), 1, {}, last))

    with patch.object(rows, "_are_bare", return_value=False):
        expected = found()
    assert found() == expected
