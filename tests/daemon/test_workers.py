"""The daemon's workers, as processes that crash, hang, and are given other cameras."""

import os
import signal
import time
from collections import Counter

import psutil
import pytest

from edge_mot.daemon.health import health_of
from tests.daemon.running import LINE, ZONE, Served, camera, patching_workers, write_parade
from tests.daemon.test_trust import in_process
from tests.rtsp import wait_for

WHOLE = '[[camera.zone]]\nname = "all"\npoints = [[0, 0], [1, 0], [1, 1], [0, 1]]\n'


def pids(health):
    return [worker["pid"] for worker in health["workers"]]


def reasons(health):
    return {name: own["reason"] for name, own in health["cameras"].items()}


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_worker_goes_on_from_where_it_was_and_the_other_never_stops(tmp_path):
    video = write_parade(tmp_path / "p.mp4", laps=4)
    with Served(
        tmp_path, camera("a", video, LINE + ZONE) + camera("b", video, LINE + ZONE), top="workers = 2"
    ) as daemon:
        daemon.until("/api/counts", lambda counts: counts["a"]["zones"]["queue"]["entries"], pause=0.02)
        first = daemon.ready()
        assert [(own["number"], own["cameras"]) for own in first["workers"]] == [(1, ["a"]), (2, ["b"])]
        os.kill(pids(first)[0], signal.SIGKILL)
        health = daemon.until("/healthz", lambda health: health["workers"][0]["problem"], pause=0.02)
        assert health["cameras"]["a"]["problem"] == "its worker is starting again (it has ended (Killed))"
        assert health["status"] == "degraded" and reasons(health)["b"] != "down"
        assert daemon.get("/api/frame", params={"camera": "b"}).json()["camera"] == "b"

        health = daemon.until("/healthz", lambda health: set(reasons(health).values()) == {"ended"})
        assert [worker["restarts"] for worker in health["workers"]] == [1, 0]
        assert 'edge_mot_worker_restarts_total{worker="1"} 1' in daemon.get("/metrics").text
        assert daemon.stop() == 0
        ways = Counter(daemon.rows("SELECT camera, name, direction FROM events"))
        assert set(ways.values()) == {4} and len(ways) == 6
        assert (
            daemon.rows("SELECT count(DISTINCT track_id) FROM events WHERE name = 'door' GROUP BY camera")
            == [(4,)] * 2
        )
        assert all(map(is_gone, pids(health)))


def test_no_worker_outlives_a_killed_site_even_if_it_hangs(tmp_path):
    video = write_parade(tmp_path / "p.mp4", laps=20)
    with Served(tmp_path, camera("a", video) + camera("b", video), top="workers = 2") as daemon:
        os.kill(pids(daemon.ready())[0], signal.SIGSTOP)
        daemon.until("/healthz", lambda health: "worker 1: it does not answer" in health["problems"])
        children = [child.pid for child in psutil.Process(daemon.process.pid).children()]
        daemon.stop(signal.SIGKILL)
        wait_for(lambda: all(map(is_gone, children)), 20)


def test_ctrl_c_never_reaches_a_worker_even_while_it_starts(tmp_path):
    environment = patching_workers(tmp_path, "import os, signal\nos.kill(os.getpid(), signal.SIGINT)")
    with Served(tmp_path, camera("a", write_parade(tmp_path / "p.mp4")), environment=environment) as daemon:
        assert daemon.ready()["workers"][0]["restarts"] == 0 and "KeyboardInterrupt" not in daemon.log


def test_a_site_that_is_held_up_loses_no_event_and_keeps_their_times(tmp_path):
    with Served(tmp_path, camera("a", write_parade(tmp_path / "p.mp4", laps=3))) as daemon:
        daemon.until("/healthz", lambda health: health["cameras"]["a"]["frames"])
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(7)
        daemon.process.send_signal(signal.SIGCONT)
        health = daemon.until("/healthz", lambda health: reasons(health)["a"] == "ended")
        assert health["workers"][0]["restarts"] == 0 and daemon.stop() == 0
        first, second, third = (moment for (moment,) in daemon.rows("SELECT time FROM events"))
        assert [second - first, third - second] == pytest.approx([3, 3], abs=0.5)


HANGS = {
    "the process": "os.kill(os.getpid(), signal.SIGSTOP)",
    "the detector": "time.sleep(999)",
}


@pytest.mark.parametrize("how", [*HANGS, "a frame"])
def test_a_worker_that_hangs_is_started_again(tmp_path, monkeypatch, how):
    monkeypatch.setattr("edge_mot.workers.worker.HUNG_SECONDS", 2)
    once = f"""
        import os, signal, time
        from edge_mot.analytics import Counter
        from edge_mot.inference.detectors.motion import MotionDetector
        owner, name = (Counter, "analyse") if {how == "a frame"} else (MotionDetector, "_finish")
        usual = getattr(owner, name)
        def hanging(*arguments):
            if os.path.exists({str(tmp_path / "hang")!r}):
                os.remove({str(tmp_path / "hang")!r})
                {HANGS.get(how, "time.sleep(999)")}
            return usual(*arguments)
        setattr(owner, name, hanging)
    """
    with in_process(tmp_path, camera("a", write_parade(tmp_path / "p.mp4", laps=30)), once) as service:
        wait_for(lambda: reasons(health_of(service)) == {"a": None})
        (tmp_path / "hang").touch()
        wait_for(lambda: "worker 1: it hung for 2 s" in health_of(service)["problems"])
        wait_for(lambda: reasons(health_of(service)) == {"a": None})
        assert health_of(service)["workers"][0]["restarts"] == 1


def test_a_reload_moves_cameras_between_workers_and_nobody_enters_twice(tmp_path):
    video = write_parade(tmp_path / "p.mp4", laps=3)
    tables = camera("a", video, WHOLE) + camera("b", video, LINE + WHOLE)

    def reload(workers, before):
        daemon._head = daemon._head.replace(f"workers = {before}", f"workers = {workers}")
        daemon.configure(tables)
        daemon.process.send_signal(signal.SIGHUP)
        return daemon.until("/healthz", lambda health: len(health["workers"]) == workers)

    with Served(tmp_path, tables, top="workers = 1") as daemon:
        first = daemon.until("/healthz", lambda health: health["cameras"]["a"]["frames"] > 10)
        second = reload(2, 1)
        assert pids(second)[0] == pids(first)[0] and second["cameras"]["a"]["frames"] > 10
        daemon.until("/api/counts", lambda counts: counts["b"]["lines"]["door"]["in"] >= 2)
        reload(1, 2)
        wait_for(lambda: is_gone(pids(second)[1]))
        health = daemon.until("/healthz", lambda health: set(reasons(health).values()) == {"ended"})
        assert health["cameras"]["a"]["frames"] + health["cameras"]["a"]["dropped"] == 135
        assert daemon.stop() == 0
        entries = daemon.rows("SELECT count(*) FROM events WHERE direction = 'in' GROUP BY camera, name")
        assert entries == [(3,)] * 3


def test_a_picture_that_fails_stops_no_camera(tmp_path):
    failing = "from edge_mot.workers.snapshots import Snapshots\nSnapshots.take = lambda _: 1 / 0"
    with in_process(tmp_path, camera("a", write_parade(tmp_path / "p.mp4", laps=30)), failing) as service:
        wait_for(lambda: reasons(health_of(service)) == {"a": None})
        assert service.pool.picture("a") is None and service.pool.plan.slots[0].worker.is_running


def test_a_worker_that_fails_by_itself_says_why_with_no_secret(tmp_path):
    failing = """
        import os
        from edge_mot.inference.detectors.motion import MotionDetector
        MotionDetector._finish = lambda *_: {}[os.environ["KEY"]]
    """
    environment = patching_workers(tmp_path, failing) | {"KEY": "w0rd-secret"}
    tables = camera("a", write_parade(tmp_path / "p.mp4", laps=30))
    with Served(tmp_path, tables, http='token = "${KEY}"', environment=environment) as daemon:
        daemon.ready("w0rd-secret")
        health = daemon.until(
            "/healthz", lambda h: h["workers"][0]["restarts"] >= 2 and h["workers"][0]["problem"]
        )
        assert health["workers"][0]["problem"] == "KeyError: '…'"
        assert "Traceback" in daemon.log and "w0rd" not in daemon.log + str(health)
