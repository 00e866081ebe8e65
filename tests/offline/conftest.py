import numpy as np
import pytest


@pytest.fixture
def sequence(tmp_path):
    """Makes a labelled sequence of three walkers, whose detections all have one score."""

    def make(name, score=0.9, frames=40):
        folder = tmp_path / "data" / name
        (folder / "gt").mkdir(parents=True)
        (folder / "det").mkdir()
        (folder / "seqinfo.ini").write_text(
            f"[Sequence]\nname={name}\nframeRate=10\nseqLength={frames}\nimWidth=1000\nimHeight=600\n"
        )
        rows = np.array(
            [[f, k, 50 + 3 * f + 200 * k, 100, 40, 100] for f in range(1, frames + 1) for k in (1, 2, 3)]
        )
        np.savetxt(folder / "gt/gt.txt", np.c_[rows, np.ones((len(rows), 3))], "%d", ",")
        rows[:, 1] = -1
        np.savetxt(folder / "det/det.txt", np.c_[rows, np.full(len(rows), score)], "%g", ",")
        return folder

    return make
