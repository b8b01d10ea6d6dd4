"""Row ids. A test's is `file::name`. A file that cannot be imported is a row by its path alone."""

from posixpath import basename, dirname


def is_file_row(row: str) -> bool:
    return "::" not in row and not row.startswith("(")


def depends_on(row: str, file: str) -> bool:
    """Whether a row is collected only if this file can be imported."""
    if basename(file) != "conftest.py":
        return row.startswith(f"{file}::")
    folder = dirname(file)
    is_above_all = set(folder.split("/")) <= {"", ".."}
    return not row.startswith("(") and (is_above_all or row.startswith(f"{folder}/"))
