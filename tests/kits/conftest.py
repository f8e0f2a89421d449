import duckdb
import pytest
from msgspec.structs import replace

from longrein.kits.tables.engines.duck import selection
from longrein.kits.tables.importing.files import import_file


@pytest.fixture
def read(tmp_path_factory):
    """A file's tables, each as its column names, rows and notes."""

    def tables(content, name="f.csv"):
        folder = tmp_path_factory.mktemp("import")
        path = folder / name
        content(path) if callable(content) else path.write_bytes(content.encode() if type(content) is str else content)
        found = []
        for table in import_file(str(path), str(folder)):
            with duckdb.connect(folder / table.location) as db:
                rows = db.execute(selection(replace(table, worded=()), "main")).fetchall()
                found += [[c.name for c in table.columns], rows, " ".join(table.notes)]
        return found

    return tables
