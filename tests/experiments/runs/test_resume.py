"""A run that is killed, or whose disk fills, ends as an unbroken one does."""

import json
import resource
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import kickabout
from kickabout.experiments.runs.trial_log import TrialLog

pytestmark = pytest.mark.usefixtures("undrawn_plots")

QUICK = {"workers": 1, "videos": False}
RUNS = {
    "train kick": {"engine": "mujoco", "budget": 48, "population": 4, "test_episodes": 2},
    "train goalkeeper": {"env": "PenaltyKeeper2D-v0", "budget": 64, "test_episodes": 2},
    "gsl": {
        "robot": "standin:1",
        "from": "nao-walk",
        "engine": "mujoco",
        "budget": 16,
        "rounds": 1,
        "generations": 1,
        "population": 3,
        "method": "gat",
    },
}


def assert_resumes_to(whole, folder):
    resumed = kickabout.run("resume", run=folder)
    for name in whole.keys() - {"seconds", "out", "report"}:
        assert json.dumps(resumed[name]) == json.dumps(whole[name])
    assert (folder / "trials.jsonl").read_bytes() == (folder.with_name("whole") / "trials.jsonl").read_bytes()
    np.testing.assert_equal(
        kickabout.load_policy(folder).skill.arrays(), kickabout.load_policy(whole["out"]).skill.arrays()
    )


@pytest.mark.parametrize(("command", "trials"), [("train goalkeeper", 30), ("gsl", 10)])
@pytest.mark.usefixtures("brief_vetting")
def test_a_run_that_stops_in_the_middle_of_a_line_resumes_to_the_same_end(command, trials, tmp_path, monkeypatch):
    """The broken folder is a copy of the whole run's, taken while that was being written."""
    broken = tmp_path / "broken"
    append = TrialLog.append

    def append_and_copy(log, phase, records):
        appended = append(log, phase, records)
        if len(log.records()) >= trials and not broken.exists():
            shutil.copytree(tmp_path / "whole", broken)
            record = broken / "trials.jsonl"
            record.write_bytes(record.read_bytes()[:-20])
        return appended

    monkeypatch.setattr(TrialLog, "append", append_and_copy)
    whole = kickabout.run(command, out=tmp_path / "whole", **RUNS[command], **QUICK)
    assert not (broken / "policy.npz").exists()
    assert_resumes_to(whole, broken)


def start_training(folder, **settings):
    words = ["train", "kick", "--workers", "1", "--no-videos", "--out", folder]
    for name, value in RUNS["train kick"].items():
        words += [f"--{name.replace('_', '-')}", str(value)]
    return subprocess.Popen([sys.executable, "-m", "kickabout", *words], **settings)


def test_a_killed_process_and_a_full_disk_leave_runs_that_resume(tmp_path):
    whole = kickabout.run("train kick", out=tmp_path / "whole", **RUNS["train kick"], **QUICK)
    half = (tmp_path / "whole/trials.jsonl").stat().st_size // 2

    record = tmp_path / "killed/trials.jsonl"
    with start_training(tmp_path / "killed") as process:
        while process.poll() is None and not (record.exists() and record.stat().st_size > half):
            time.sleep(0.002)
        process.kill()
    assert_resumes_to(whole, tmp_path / "killed")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (half, half))  # a write fails part way, as on a full disk

    process = start_training(tmp_path / "full", preexec_fn=limit_files, stderr=subprocess.PIPE, text=True)
    _, complaint = process.communicate()
    assert "trials.jsonl: File too large" in complaint
    assert process.returncode == 2
    assert_resumes_to(whole, tmp_path / "full")
