import ctypes
from types import SimpleNamespace

import pytest

from edge_mot.inference.engines import gpu
from edge_mot.inference.engines.gpu import Card
from edge_mot.workers.planning import Machine, place_cameras

GB = 10**9
SERVER = Machine(16, 128 * GB, [Card("0", 80 * GB)])


@pytest.mark.parametrize(
    ("machine", "cameras", "workers"),
    [
        (Machine(6, 8 * GB), 64, 1),
        (Machine(8, 16 * GB), 64, 3),
        (Machine(4, 2 * GB), 4, 1),
        (Machine(2, 24 * GB), 256, 2),
        (SERVER, 4, 1),
        (SERVER, 56, 5),
        (SERVER, 256, 16),
        (SERVER._replace(cards=[Card("0", 6 * GB)]), 256, 2),
        (SERVER._replace(cards=[Card("0", 24 * GB), Card("1", 24 * GB)]), 4, 2),
        (SERVER._replace(cards=[Card("0", 24 * GB), Card("1", 24 * GB)]), 1, 1),
    ],
)
def test_there_are_as_many_workers_as_the_cameras_need_and_the_machine_allows(machine, cameras, workers):
    assert machine.workers_for(cameras) == workers


@pytest.mark.parametrize(("visible", "names"), [(None, "0 1 0"), ("3, GPU-ab", "3 GPU-ab 3")])
def test_workers_take_the_visible_gpus_in_turn(monkeypatch, visible, names):
    def giving(value):
        return lambda pointer, *_: setattr(pointer._obj, "value", value) or 0

    driver = SimpleNamespace(
        cuDeviceGetCount=giving(2), cuDeviceGet=giving(0), cuDeviceTotalMem_v2=giving(8 * GB)
    )
    monkeypatch.setattr(ctypes, "CDLL", lambda _: driver)
    monkeypatch.setattr(gpu, "find_gpu", object)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    machine = SERVER._replace(cards=gpu.list_cards())
    assert [machine.gpu_of(worker) for worker in range(3)] == names.split()
    assert machine.cards[1].memory == 8 * GB and SERVER.gpu_of(1) is None


def test_cameras_keep_their_workers_and_new_ones_even_out():
    assert place_cameras("abcde", 2, {}) == dict(zip("abcde", (0, 1, 0, 1, 0), strict=True))
    assert place_cameras("xyab", 2, {"a": 0, "b": 0, "gone": 1}) == {"a": 0, "b": 0, "x": 1, "y": 1}
