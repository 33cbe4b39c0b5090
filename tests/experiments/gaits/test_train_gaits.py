"""`kickabout train gaits`."""

import shutil

import pytest

import kickabout
from kickabout.errors import InputError
from kickabout.experiments.gaits import report, surface_recognition
from kickabout.experiments.runs.lifecycle import open_run

QUICK = {"engine": "mujoco", "workers": 1, "videos": False, "test_episodes": 2, "options": {"seconds": 4.0}}


@pytest.fixture(autouse=True)
def brief_classifier_training(monkeypatch):
    """How well it learns is tested in test_surface_recognition.py."""
    monkeypatch.setattr(surface_recognition, "LEAST_UPDATES", 1)


def skip_plots(monkeypatch):
    monkeypatch.setattr(report, "sections", lambda *arguments: [])


@pytest.mark.parametrize(("agent", "gain"), [("genetic", 1.05), ("cma", 1.15)])
def test_a_search_speeds_up_the_trot(tmp_path, monkeypatch, agent, gain):
    skip_plots(monkeypatch)
    small = {"budget": 200, "walks": 4, "surface": ["hardboard"]}
    result = kickabout.run("train gaits", agent=agent, out=tmp_path / "run", **small, **QUICK)
    assert result["episodes"] <= 200
    assert result["score"] > gain * result["baseline_score"]


def test_a_run_on_a_users_surface_reports_everything_and_resumes_without_its_file(tmp_path, monkeypatch):
    mat = tmp_path / "mat.toml"
    mat.write_text('name = "<b>mat"\nfriction = 0.9\nsink_m = 0.002\n')
    whole = tmp_path / "whole"
    options = QUICK | {"budget": 30, "walks": 8, "surface": ["hardboard", mat], "options": {"seconds": 7.5}}
    result = kickabout.run("train gaits", out=whole, **options)

    page = (whole / "report.html").read_text()
    for part in ("Gait by surface", "periodograms", "Confusion matrix", "kinesthetic"):
        assert part in page
    assert "<b>mat" not in page
    assert kickabout.load_policy(whole).skill.surfaces == ("hardboard", "<b>mat")
    assert kickabout.load_policy(whole / "gait-hardboard.npz").skill.kind == "trot"

    mat.unlink()
    skip_plots(monkeypatch)
    cut = tmp_path / "cut"
    shutil.copytree(whole, cut, ignore=shutil.ignore_patterns("result.json", "policy.npz", "report.html"))
    (cut / "trials.jsonl").write_bytes((whole / "trials.jsonl").read_bytes()[:3000])
    assert kickabout.run("resume", run=cut)["score"] == result["score"]
    assert open_run(cut).records() == open_run(whole).records()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": 10}, "budget"),
        ({"from": "aibo-kick-baseline"}, "not an Aibo trot"),
        ({"surface": ["hardboard", "hardboard"]}, "names that differ"),
        ({"surface": ["lino"]}, "lino"),
        ({"options": {"surface": "hardboard"}}, "--surface"),
    ],
)
def test_bad_options_leave_nothing_behind(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        kickabout.run("train gaits", out=tmp_path / "run", **QUICK | options)
    assert not (tmp_path / "run").exists()
