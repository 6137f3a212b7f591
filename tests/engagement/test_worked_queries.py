import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).resolve().parents[2] / "docs/queries.md").read_text()
QUERIES = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("number", range(1, 11))
def test_each_query_has_an_answer_on_the_demo(sunday, number):
    assert sunday.rows(QUERIES[number - 1])
