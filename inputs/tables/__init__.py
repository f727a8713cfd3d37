"""Readers of input tables, in delimited text or a workbook.

`tokenizer` and `workbook` split a file into records, `table_sniffer` finds the header and the data
rows, and `table` types the columns. The other modules each read one kind of table.
"""

from .table import Table, read_table

__all__ = ["Table", "read_table"]
