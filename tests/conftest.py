"""Fixtures for the whole suite."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from edge_mot.outputs.store.ledger import Ledger

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _forget_ledgers(tmp_path_factory):
    """A state's ledger outlives its folder, and a later run may be given the same folders."""
    yield
    for lock in tmp_path_factory.getbasetemp().rglob("lock"):
        Ledger(lock.parent).spare.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and test models, which is not part of the project."""
    folder = Path(os.environ.get("EDGE_MOT_SHARED", Path(__file__).resolve().parents[2] / "shared"))
    if not (folder / "data").is_dir():
        reason = f"needs the real data and test models in {folder} (or set EDGE_MOT_SHARED)"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder
