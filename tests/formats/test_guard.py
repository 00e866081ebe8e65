import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.guard import check_outputs


@pytest.mark.parametrize("output", ["in.txt", "sub/../in.txt", "soft.txt", "hard.txt"])
def test_an_input_is_known_under_any_name(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    source = tmp_path / "in.txt"
    source.write_text("rows")
    (tmp_path / "sub").mkdir()
    (tmp_path / "soft.txt").symlink_to(source)
    (tmp_path / "hard.txt").hardlink_to(source)
    check_outputs(["other.txt"], [None, source])
    with pytest.raises(EdgeMotError, match="would overwrite the input"):
        check_outputs([output], [None, source])


def test_one_output_given_twice(tmp_path):
    with pytest.raises(EdgeMotError, match="twice"):
        check_outputs([tmp_path / "a.txt", f"{tmp_path}/./a.txt"], [])
