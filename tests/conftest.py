import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from places import ROOT

from kickabout.envs.core.catalogue import TASKS
from kickabout.sim2real.links.qi_session import PYTHON_VARIABLE

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Collecting at Python's usual pace, with so many libraries loaded, takes 7% of the tests' time.
gc.set_threshold(50_000)

QI_PYTHON = ROOT / ".venv-qi/bin/python"  # which `make test` sets up where it can
if QI_PYTHON.exists():
    os.environ.setdefault(PYTHON_VARIABLE, str(QI_PYTHON))


@pytest.fixture(params=["pybullet", "mujoco"])
def engine(request):
    return request.param


@pytest.fixture
def data():
    folder = os.environ.get("KICKABOUT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("KICKABOUT_DATA does not name the folder of real recordings")
    return Path(folder)


@pytest.fixture
def brief_vetting(monkeypatch):
    """For a small `gsl` run, in which vetting would otherwise take longer than all the rest."""
    monkeypatch.setattr("kickabout.sim2real.grounding.gsl.VETTING_TRIALS", 3)


@pytest.fixture
def undrawn_plots(monkeypatch):
    """For tests of many small runs whose pictures nobody looks at. Each recipe's own tests draw its plots."""
    monkeypatch.setattr("kickabout.experiments.reports.page._as_png", lambda figure: b"")


@pytest.fixture
def own_tasks():
    """Forgets the tasks that a test registers."""
    before = dict(TASKS.added)
    yield
    TASKS.added.clear()
    TASKS.added.update(before)
