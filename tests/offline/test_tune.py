import pytest

from edge_mot.cli.main import main
from edge_mot.config import load_site
from edge_mot.tracking import Settings

pytest.importorskip("trackeval")
pytest.importorskip("optuna")


def test_it_finds_the_threshold_for_scores_too_low_to_learn(sequence, tmp_path, capsys):
    folder, config, out = sequence("a", score=0.2), tmp_path / "tuned.toml", tmp_path / "out.txt"
    sequence("b", score=0.2)
    assert main(["tune", str(folder.parent), "-o", str(config), "--trials", "30"]) == 0
    assert "Left out: b" in capsys.readouterr().out
    assert load_site(config).tracker["high_score"] <= 0.2
    detections = str(folder / "det/det.txt")
    assert (
        main(["track", str(folder), "--detections", detections, "--config", str(config), "-o", str(out)]) == 0
    )
    assert len(out.read_text().splitlines()) == 120


def test_a_gain_that_does_not_carry_over_is_not_kept(sequence, tmp_path, capsys):
    sequence("a", score=0.4)
    folder = sequence("b", score=0.01).parent
    assert main(["tune", str(folder), "-o", str(tmp_path / "a.toml"), "--trials", "8"]) == 0
    assert "no better" in capsys.readouterr().out
    assert Settings(**load_site(tmp_path / "a.toml").tracker) == Settings()


def test_one_sequence_is_split_in_time(sequence, tmp_path, capsys):
    assert main(["tune", str(sequence("a", frames=60)), "-o", str(tmp_path / "a.toml"), "--trials", "1"]) == 0
    assert "frames 41 to 60" in capsys.readouterr().out
    assert main(["tune", str(sequence("b", frames=9)), "-o", str(tmp_path / "a.toml")]) == 1
    assert "too little" in capsys.readouterr().err


def test_a_sites_config_gets_the_settings_and_keeps_the_rest(sequence, tmp_path):
    (path := tmp_path / "site.toml").write_text('state_dir = "x"  # kept\n[tracker]\nwhole_bodies = true\n')
    assert main(["tune", str(sequence("a", frames=60)), "-o", str(path), "--trials", "1"]) == 0
    assert path.read_text().startswith('state_dir = "x"  # kept\n')
    assert load_site(path).tracker["whole_bodies"] and "person_class" not in load_site(path).tracker
