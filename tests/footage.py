"""Small videos and detection files that tests make for themselves."""

from fractions import Fraction

import av
import numpy as np

SIZE = (160, 96)


def square_at(index):
    """Where the square is on frame `index`, as x, y, w, h."""
    return 4 + 2 * (index % 60), 20, 24, 24


def picture(index, size=SIZE):
    """A red square moving over a dark, grainy ground."""
    image = np.random.default_rng(0).integers(20, 60, (size[1], size[0], 1), np.uint8).repeat(3, axis=2)
    x, y, w, h = square_at(index)
    image[y : y + h, x : x + w] = (0, 0, 255)
    return image


def find_square(image):
    """The red pixels' bounding box, as x, y, w, h."""
    rows, columns = np.nonzero((image[..., 2] > 160) & (image[..., 1] < 110))
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def write_video(
    path, frames=30, *, times=None, size=SIZE, fps=25, codec="libx264", options=None, prepare=None
):
    """`prepare` may change the container and the stream before anything is written."""
    with av.open(f"file:{path}", "w", container_options=options or {}) as container:
        stream = container.add_stream(codec, fps, options={"g": "10"})
        stream.codec_context.width, stream.codec_context.height = size
        tick = stream.codec_context.time_base = Fraction(1, 1000) if times else Fraction(1, fps)
        if prepare:
            prepare(container, stream)
        for index, time in enumerate(times or [i / fps for i in range(frames)]):
            frame = av.VideoFrame.from_ndarray(picture(index, size), "bgr24")
            frame.pts, frame.time_base = round(time / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_pictures(path, images, fps, quality=0, **metadata):
    """At the default `quality` it loses nothing, so the same pictures decode alike however they are split."""
    with av.open(str(path), "w") as container:
        container.metadata.update(metadata)
        stream = container.add_stream("libx264", fps, options={"qp": str(quality), "preset": "ultrafast"})
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            if not index:
                stream.width, stream.height = frame.width, frame.height
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_resizing_video(path, frames=20):
    """MPEG-TS that doubles in size after `frames` frames, where its clock starts again too."""
    parts = []
    for scale in (1, 2):
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", 25)
            stream.codec_context.width, stream.codec_context.height = SIZE[0] * scale, SIZE[1] * scale
            for index in range(frames):
                image = picture(index + frames * (scale - 1)).repeat(scale, axis=0).repeat(scale, axis=1)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            container.mux(stream.encode(None))
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    return path


def write_detections(path, frames=30):
    """The square's boxes, as a detector would give them."""
    rows = (f"{i + 1},-1,{','.join(map(str, square_at(i)))},0.9,-1,-1,-1\n" for i in range(frames))
    path.write_text("".join(rows))
    return path


def write_sequence_info(folder, frames=30, fps=10):
    folder.mkdir(exist_ok=True)
    keys = f"name=walk\nframeRate={fps}\nseqLength={frames}\nimWidth={SIZE[0]}\nimHeight={SIZE[1]}\n"
    (folder / "seqinfo.ini").write_text(f"[Sequence]\n{keys}")
    return folder


def read_video(path):
    """Every frame's time and BGR image. Any decoding error is raised."""
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.options = {"err_detect": "explode"}
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]
