"""The benchmarks write every table in docs/figures."""

import ast
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
COMMON = runpy.run_path(str(ROOT / "benchmarks" / "common.py"))


def list_reported_tables(script):
    """Return the first argument of each `report_table` call in `script`."""
    return [
        node.args[0].value
        for node in ast.walk(ast.parse(script.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "report_table"
    ]


def test_documented_tables_match_reported_tables():
    markers = [
        line
        for page in (ROOT / "docs" / "figures").glob("*.md")
        for line in re.findall(r"^(?!\|)(.*)\n\|", page.read_text("utf-8"), re.MULTILINE)
    ]
    expected = []
    for script in (ROOT / "benchmarks").glob("*.py"):
        for name in list_reported_tables(script):
            assert name.startswith(f"{script.stem}:")
            expected.append(f"<!-- {name} -->")
    assert expected
    assert sorted(markers) == sorted(set(expected)) == sorted(expected)


def test_replace_table_changes_only_marked_table(tmp_path):
    page = tmp_path / "page.md"
    prefix, suffix = "<!-- a:first -->\n| x |\n\n<!-- a:second -->\n", "\nText.\n"
    page.write_text(f"{prefix}| old |\n|---|\n{suffix}", encoding="utf-8")
    markdown = COMMON["format_markdown_table"](("Name", "Count"), [("a|b", 1200)], left=1)
    COMMON["replace_table"](tmp_path, "a:second", markdown)
    expected = "| Name | Count |\n|---|--:|\n| a\\|b | 1,200 |\n"
    assert page.read_text("utf-8") == prefix + expected + suffix
    with pytest.raises(LookupError, match="a:third"):
        COMMON["replace_table"](tmp_path, "a:third", markdown)
