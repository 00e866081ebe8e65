import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.sequence import SequenceInfo, read_sequence_info

CLEAN = "[Sequence]\nname=100% gate\nframeRate=12.5\nseqLength=70\nimWidth=640\nimHeight=480\n"


def read(tmp_path, text):
    (tmp_path / "seqinfo.ini").write_bytes(text.encode())
    return read_sequence_info(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.lower(),
        CLEAN.replace("=", " = ").replace("\nim", "\n  im"),
        CLEAN.replace("12.5", "12,5 ; half rate"),
    ],
)
def test_files_as_people_type_them(tmp_path, text):
    assert read(tmp_path, text) == SequenceInfo("100% gate", 12.5, (640, 480), 70)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"no \[Sequence\]"),
        ("frameRate=3", "not a UTF-8 INI file"),
        (CLEAN.replace("seqLength=70\n", ""), "does not give seqLength"),
        (CLEAN.replace("12.5", "0"), "frameRate must be a positive number"),
        (CLEAN.replace("640", "1.920"), "imWidth must be a positive whole number"),
    ],
)
def test_errors_name_the_key(tmp_path, text, message):
    with pytest.raises(EdgeMotError, match=message):
        read(tmp_path, text)
