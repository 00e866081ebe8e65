import numpy as np
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.mot import format_row, read_rows

CLEAN = "1,-1,10.5,20,30,40,0.9\n2,-1,-3.25,21,30,40,0.8\n"
ROWS = [[1, -1, 10.5, 20, 30, 40, 0.9], [2, -1, -3.25, 21, 30, 40, 0.8]]


def read(tmp_path, content):
    (tmp_path / "det.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_rows(tmp_path / "det.txt")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace("10.5", '"10.5"').replace("-3", "−3").replace("2,-1", "2.0e0,-1"),
        "Gate camera, 3 May\n\nFrame,ID,bb_left,bb_top,bb_width,bb_height,conf\n" + CLEAN,
        "# made by a script\n" + CLEAN + "# the end\n",
        "id,frame,w,h,x,y,score\n-1,1,30,40,10.5,20,0.9\n-1,2,30,40,-3.25,21,0.8\n",
        ",frame,id,x,y,w,h,score\n0,1,-1,10.5,20,30,40,0.9\n1,2,-1,-3.25,21,30,40,0.8\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text).tolist() == ROWS


def test_the_standard_header_names_x_and_y_twice(tmp_path):
    text = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n1,2,3,4,5,6,7,8,9,10\n"
    assert read(tmp_path, text).tolist() == [list(range(1, 11))]


@pytest.mark.parametrize("text", ["", "\n\n", "frame,id,x,y,w,h\n", "# nothing was found\n"])
def test_no_rows(tmp_path, text):
    assert read(tmp_path, text).shape == (0, 10)


def test_a_box_that_is_not_a_number_is_left_to_the_tracker(tmp_path):
    assert np.isnan(read(tmp_path, "1,-1,nan,2,3,4\n")[0, 2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "3,-1,10,2", "line 3: 4 values.*cut short"),
        (CLEAN + "3,-1,10,2O,30,40,1\n", "line 3: value 4, '2O', is not a number"),
        (CLEAN + "3,-1,,20,30,40,1\n", "line 3: value 3"),
        ("1,10,20,30,40\n", "line 1: 5 values"),
        ("1.5,-1,1,2,3,4\n", "line 1: the frame number"),
        ("1,-1,10,2O,3O,4O,0.9\n" + CLEAN, "line 1: value 4"),
        ("1,a,b,c,d,e,0.9\n" + CLEAN, "line 1: value 2"),
        ("1;-1;1.234,5;2;3;4\n", "line 1: value 3"),
        ("frame,id,x1,y1,x2,y2\n1,1,2,2,9,9\n", "line 1: the header names corners"),
        ("frame,x,y,w,h,score\n1,2,2,9,9,1\n", "line 1: the header does not name"),
        ("Dear diary\n" * 3, "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_errors_name_the_line_and_the_cause(tmp_path, content, message):
    with pytest.raises(EdgeMotError, match=f"det.txt.*{message}"):
        read(tmp_path, content)


def test_a_missing_file(tmp_path):
    with pytest.raises(EdgeMotError, match="No such file"):
        read_rows(tmp_path / "none.txt")


def test_a_written_row_reads_back(tmp_path):
    row = format_row(3, 7, (10.5, -2, 40.5, 38), 0.875)
    assert read(tmp_path, row).tolist() == [[3, 7, 10.5, -2, 30, 40, 0.875, -1, -1, -1]]


@pytest.mark.parametrize("bad", ["1.5,-1,1,2,3,4,1", "-1,-1,1,2,3,4,1", "1,-1,1,2,3", "1,-1,1,2,3,4.4.4,1"])
def test_a_bad_row_far_down_a_plain_file_is_named(tmp_path, bad):
    (path := tmp_path / "a.txt").write_text((rows := "7,-1,1,2,3,4,1\n" * 700) + f"{bad}\n" + rows)
    with pytest.raises(EdgeMotError, match="line 701: "):
        read_rows(path)
