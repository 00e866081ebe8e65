import cv2
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.video import open_source
from tests.footage import SIZE, find_square, picture, square_at, write_sequence_info, write_video


def write_images(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        cv2.imwrite(str(folder / name), picture(5 * index))


@pytest.mark.parametrize(
    "names", [["f1.png", "F2.PNG", "f10.jpg", "f100.bmp"], ["9.75.png", "10.25.png", "10.5.png", "11.png"]]
)
def test_images_come_in_natural_order(tmp_path, names):
    write_images(tmp_path, names)
    (tmp_path / "._f1.png").write_bytes(b"left by a Mac")
    (tmp_path / "notes.txt").write_text("not an image")
    with open_source(tmp_path, fps=4) as source:
        frames = list(source)
    assert [find_square(frame.bgr())[0] for frame in frames] == pytest.approx([4, 14, 24, 34], abs=1)
    assert [frame.time for frame in frames] == [0, 0.25, 0.5, 0.75]


def test_a_photo_is_turned_by_its_exif_tag(tmp_path):
    data = cv2.imencode(".jpg", picture(0))[1].tobytes()
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"
    (tmp_path / "1.jpg").write_bytes(
        data[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2, "big") + exif + data[2:]
    )
    assert open_source(tmp_path).size == SIZE[::-1]


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("name", ["2.jpg", "2.png"])
def test_a_cut_short_image_is_named(tmp_path, capfd, name, share):
    write_images(tmp_path, ["1.jpg", name])
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * share)])
    with pytest.raises(EdgeMotError, match=f"{name} is not an image, or is cut short"):
        list(open_source(tmp_path))
    assert capfd.readouterr().err == ""
    assert len(list(open_source(tmp_path, pixels=False))) == 2


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(EdgeMotError, match="holds no images"):
        open_source(tmp_path)


@pytest.mark.parametrize("kind", ["images", "video"])
def test_a_sequence_runs_at_its_stated_rate(tmp_path, kind):
    write_sequence_info(tmp_path, frames=3, fps=10)
    if kind == "images":
        write_images(tmp_path / "img1", ["000001.jpg", "000002.jpg", "000003.jpg"])
    else:
        write_video(tmp_path / "video.mp4", 3, fps=25)
    with open_source(tmp_path) as source:
        frames = list(source)
    assert (source.name, source.fps, source.size) == ("walk", 10, SIZE)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.2])
    assert find_square(frames[0].bgr()) == pytest.approx(square_at(0), abs=1)


def test_a_sequence_without_pixels_serves_only_those_who_need_none(tmp_path):
    write_sequence_info(tmp_path, frames=5)
    assert [frame.size for frame in open_source(tmp_path, pixels=False)] == [SIZE] * 5
    with pytest.raises(EdgeMotError, match=r"no pixels.*--detections"):
        open_source(tmp_path)


def test_a_sequence_with_an_image_missing_is_refused(tmp_path):
    write_images(write_sequence_info(tmp_path, frames=3) / "img1", ["1.jpg", "3.jpg"])
    with pytest.raises(EdgeMotError, match=r"holds 2 images, but seqLength .* is 3"):
        open_source(tmp_path)
