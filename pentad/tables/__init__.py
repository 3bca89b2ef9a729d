"""The table reader and writer that all tasks share."""

from pentad.tables.reader import Source, read_table, stream_table
from pentad.tables.records import is_dataframe
from pentad.tables.schema import Row, TableSchema
from pentad.tables.writer import check_output_path, collect_results, merge_results, write_table

__all__ = [
    "Row",
    "Source",
    "TableSchema",
    "check_output_path",
    "collect_results",
    "is_dataframe",
    "merge_results",
    "read_table",
    "stream_table",
    "write_table",
]
