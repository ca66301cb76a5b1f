import pytest


@pytest.fixture
def small_data(tmp_path):
    (tmp_path / "small").mkdir()
    for name in ("train.txt", "valid.txt"):
        (tmp_path / "small" / name).write_bytes(b"We must work together for the American people. " * 8)
    return tmp_path / "small"
