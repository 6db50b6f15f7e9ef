import pytest
from reading import read

from leastwise.read.files import parquet


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def column(save):
    """Read these cells as the column x of a file."""

    def column(cells, **options):
        path = save("x\ty\n" + "".join(f"{cell}\t{i % 2}\n" for i, cell in enumerate(cells)))
        return read(path, ["x"], **options)

    return column


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("leastwise.read.files.text.table.CHUNK_BYTES", 2048)
    monkeypatch.setattr(parquet, "CELLS_A_SLICE", 1)
