import os
import runpy
import shutil
import subprocess

import pytest

from edge_mot.core import version
from tests.rtsp import program


def git(folder, *arguments):
    command = [program("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=", *arguments]
    return subprocess.check_output(command, text=True).strip()


def commit_of(folder):
    return runpy.run_path(folder / "edge_mot/core/version.py")["commit"]()


@pytest.fixture
def clone(tmp_path):
    (core := tmp_path / "clone/edge_mot/core").mkdir(parents=True)
    shutil.copy(version.__file__, core)
    (core / "commit.txt").write_text("$Format:%H$\n")
    (folder := tmp_path / "clone").joinpath(".gitattributes").write_text("commit.txt export-subst\n")
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--no-gpg-sign", "--message", "first")
    return folder


def test_a_clone_gives_its_head_and_says_when_a_tracked_file_has_changed(clone):
    head = git(clone, "rev-parse", "HEAD")[:12]
    (clone / "site.toml").touch()
    assert commit_of(clone) == head
    (clone / ".gitattributes").write_text("")
    assert commit_of(clone) == f"{head}-dirty"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give the clone away")
def test_a_clone_of_another_user_gives_its_head(clone):
    head = git(clone, "rev-parse", "HEAD")[:12]
    subprocess.run(["chown", "-R", "12345", clone], check=True)
    assert commit_of(clone) == head


def test_an_archive_keeps_its_commit_with_no_git(clone, tmp_path, monkeypatch):
    head = git(clone, "rev-parse", "HEAD")[:12]
    git(clone, "archive", "--output", tmp_path / "source.zip", "HEAD")
    shutil.unpack_archive(tmp_path / "source.zip", tmp_path / "source")
    monkeypatch.setenv("PATH", "")
    assert (commit_of(tmp_path / "source"), commit_of(clone)) == (head, "unknown")


def test_a_copy_inside_another_project_does_not_take_that_project_s_commit(clone):
    shutil.copytree(clone / "edge_mot", clone / "vendor/edge_mot")
    assert commit_of(clone / "vendor") == "unknown"
