"""The commands, end to end, and the run folders that they leave."""

import json
import re
import tomllib

import numpy as np
import pytest

import kickabout
from kickabout.cli.main import main
from kickabout.envs.core.film import film
from kickabout.errors import InputError
from kickabout.experiments.reports import videos
from kickabout.experiments.runs.lifecycle import open_run
from kickabout.sim2real.standin import StandIn
from kickabout.skills.nao.gait import PARAMETERS

QUICK = ["--workers", "1", "--no-videos"]
SMALL_GSL = {"robot": "standin:1", "budget": 20, "rounds": 1, "generations": 4, "population": 8, "method": "gat"}


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        assert main([*map(str, words), "--json"]) == code
        out, err = capsys.readouterr()
        return json.loads(out) if out else err

    return run


def comparable(result):
    return {name: value for name, value in result.items() if name not in ("seconds", "out", "report")}


@pytest.mark.parametrize("agent", ["archive", "policy-gradient"])  # benchmarks/kicks.py has the others too
def test_training_improves_the_kick_on_fresh_seeds(command, agent):
    sizes = ["--budget", 300, "--population", 20, "--test-episodes", 12]  # a wide batch is quicker for each kick
    result = command("train", "kick", "--agent", agent, "--engine", "mujoco", "--specimen", "nominal", *sizes, *QUICK)
    assert result["episodes"] <= 300
    assert result["score"] > 1.5 * result["baseline_score"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_folder_is_whole_and_never_overwritten(command, tmp_path, monkeypatch):
    def briefly(setting, policy, seed, seconds):
        return film(setting, policy, seed, seconds=0.05)

    monkeypatch.setattr(videos, "film", briefly)  # drawing takes most of the time
    monkeypatch.setattr(videos, "HOLD", 0)
    sizes = ["--budget", 12, "--population", 6, "--test-episodes", 2]
    words = ["train", "kick", *sizes, "--engine", "mujoco", "--workers", 1, "--out", "run"]
    result = command(*words)
    folder = tmp_path / "run"

    config = tomllib.loads((folder / "config.toml").read_text())
    assert config["options"]["seed"] == 0
    assert {"pybullet", "mujoco-core"} <= config["versions"].keys()
    records = open_run(folder).records()
    trained = {record["seed"] for record in records if record["phase"] == "train"}
    scored = {record["seed"] for record in records if record["phase"] != "train"}
    assert len(records) == 12 + 4 * 2
    assert trained.isdisjoint(scored)
    assert kickabout.load_policy(folder / "checkpoint.npz").env == kickabout.load_policy(folder).env
    page = (folder / "report.html").read_text()
    assert page.count("data:video/webm") == 2
    assert "data:image/png" in page
    assert not re.search("https?:", page)

    before = contents(folder)
    assert "already holds something" in command(*words, code=2)
    (folder / "report.html").unlink()
    assert command("report", "run") == result
    assert contents(folder) == before
    with open_run(folder):
        assert "Another run is writing" in command("resume", "run", code=2)


def test_a_real_motion_file_is_a_starting_point(command, data):
    words = "--from", data / "tekkotsu/k_fwd.mot", "--engine", "mujoco", "--budget", 200, "--test-episodes", 4
    result = command("train", "kick", *words, "--specimen", "nominal", *QUICK)
    assert result["parameters"] == 88
    assert result["score"] > result["baseline_score"] + 0.2


def test_results_do_not_depend_on_the_number_of_workers(command):
    """It trains on the default engine, and is scored on both."""
    sizes = ["--budget", 8, "--population", 4, "--trials", 1, "--test-episodes", 2]
    words = ["train", "walk", *sizes, "--options", "seconds=0.5", "--no-videos"]
    assert comparable(command(*words, "--workers", 1)) == comparable(command(*words, "--workers", 2))


def test_the_goalkeeper_goes_through_four_stages(command):
    result = command("train", "goalkeeper", "--budget", 64, "--test-episodes", 2, *QUICK)
    assert [stage["options"]["stage"] for stage in result["stages"]] == [0, 1, 2, 3]
    assert result["episodes"] <= 64
    assert not any(stage["passed"] for stage in result["stages"])


def test_the_nao_goalkeeper_learns(command):
    result = command("train", "goalkeeper", "--engine", "mujoco", "--budget", 600, "--test-episodes", 16, *QUICK)
    assert min(result["score"], result["other_engine_score"]) > result["baseline_score"] + 0.3


def test_a_users_own_curriculum_and_a_warm_start(command, tmp_path):
    (tmp_path / "mine.toml").write_text(
        "[[stage]]\noptions = {stage = 2}\nshare = 0.5\nstreak = 3\n[[stage]]\nepsilon = [0, 0]\n"
    )
    words = "train", "goalkeeper", "--env", "PenaltyKeeper2D-v0", "--from", "keeper-2d", "--budget", 64, *QUICK
    result = command(*words, "--curriculum", "mine.toml")
    assert result["stages"][0]["passed"]
    assert result["baseline_score"] > 0.95


@pytest.mark.usefixtures("brief_vetting")
def test_gsl_speeds_up_a_standin_and_resumes_without_repeating_a_trial(tmp_path, monkeypatch):
    options = SMALL_GSL | {"engine": "mujoco", "workers": 1, "videos": False, "weights": {"period": 0}}
    calls = []
    real = StandIn.trial

    def counted(*arguments):
        calls.append(arguments[2])
        if len(calls) == 7:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(StandIn, "trial", counted)
    with pytest.raises(KeyboardInterrupt):
        kickabout.run("gsl", out=tmp_path / "run", **options)
    result = kickabout.run("resume", run=tmp_path / "run")
    assert calls == [*range(7), *range(6, result["robot_trials"])]
    assert result["robot_trials"] <= 20
    assert result["speed_mps"] > 1.1 * result["baseline_speed_mps"]
    assert result["evidence"] == "sim-to-sim"
    (gait,) = kickabout.load_policy(tmp_path / "run").skill.parameters
    assert gait[list(PARAMETERS).index("period")] == 0.28
    logs = sorted((tmp_path / "run/robot").glob("*.csv"))
    fitted = kickabout.run("ground", logs=logs, model="arx", out=tmp_path / "ground")
    assert fitted["free_run_rmse_rad"] < fitted["command_rmse_rad"] / 2


def test_ground_fits_real_logs(command, data):
    logs = data / "go1-walk"
    words = logs / "run_x0.25.csv", logs / "run_x1.25.csv", "--test", logs / "run_x0.5.csv", "--model", "arx"
    assert "--rate" in command("ground", *words, code=2)
    assert command("ground", *words, "--rate", 50)["free_run_rmse_rad"] == pytest.approx(0.0769, abs=5e-4)


def test_a_fleet_picks_for_each_robot_and_names_stay_text(command, tmp_path):
    name = "<img src=x>$^_{.mot"
    command("export", "aibo-kick-baseline", name)
    words = "--env", "AiboKickField-v0", "--engine", "mujoco", "--fleet", 3, "--episodes", 6, "--out", "run"
    result = command("eval", "aibo-kick-baseline", name, "aibo-kick", *words, *QUICK)
    exported = result["policies"][name]["distance_m"]
    shipped = result["policies"]["aibo-kick-baseline"]["distance_m"]
    assert exported == pytest.approx(shipped, rel=1e-5)  # the file holds the paced motion, rounded anew
    assert [robot["picked"] for robot in result["fleet"]] == ["aibo-kick"] * 3
    page = (tmp_path / "run/report.html").read_text()
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page


@pytest.mark.parametrize("name", ["aibo-kick-variable", "aibo-kick-baseline"])
def test_a_kick_is_calibrated_within_its_budget(command, tmp_path, name):
    result = command("calibrate", "kick", name, "--specimen", 3, "--engine", "mujoco", "--out", "run", *QUICK)
    assert len(open_run(tmp_path / "run").records("calibrate")) == 20
    assert result["miss_m"] < (0.35 if "variable" in name else 1)


def test_a_variable_kick_is_learned_within_its_budget(command):
    words = "--variable", "--engine", "mujoco", "--population", 30, "--trials", 1, "--budget", 400, "--out", "run"
    result = command("train", "kick", *words, "--test-episodes", 8, *QUICK)
    assert result["episodes"] <= 400
    assert result["score"] > result["baseline_score"] + 0.1
    assert kickabout.load_policy("run").skill.reach == tuple(result["reach_m"])


@pytest.mark.parametrize("suffix", [".mp4", ".gif"])
def test_play_writes_a_video(command, tmp_path, suffix):
    import cv2

    command("play", "nao-walk-baseline", "--options", "seconds=0.2", "--video", f"walk{suffix}")
    opened, frame = cv2.VideoCapture(str(tmp_path / f"walk{suffix}")).read()
    assert opened
    assert frame.shape == (320, 480, 3)
    assert np.ptp(frame) > 100
    assert "already exists" in command("play", "nao-walk-baseline", "--video", f"walk{suffix}", code=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train kick --budget -5", "budget cannot be"),
        ("train kick --budget 2", "less than one iteration"),
        ("train kick --agnet cma", "did you mean '--agent'"),
        ("train kick --from nao-walk", "not a keyframe kick"),
        ("train kick --options incline=3", "did you mean 'incline_deg'"),
        ("train goalkeeper --options stage=7", "Unknown stage"),
        ("gsl", "needs the option robot"),
        ("gsl --robot standin:x", "standin:SEED"),
        ("gsl --robot standin:1 --weights perod=0", "did you mean 'period'"),
        ("ground missing.csv", "does not exist"),
        ("eval nao-walk aibo-kick", "made for"),
        ("export nao-walk walk.mot", "cannot be a .mot"),
        ("resume .", "not a Kickabout run folder"),
        ("sweep missing.toml", "No such file"),
        ("juggle", "invalid choice"),
        ("train kik", "maybe you meant 'kick'"),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_nothing(command, tmp_path, words, message):
    error = command(*words.split(), code=2)
    assert message in error
    assert error.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_python_api_takes_the_same_options(capsys):
    with pytest.raises(InputError, match="did you mean 'budget'"):
        kickabout.run("train kick", budgt=3)
    assert main(["list"]) == 0
    shown = capsys.readouterr().out
    listing = kickabout.run("list")
    assert {"cma", "genetic", "dqn", "ppo", "lwpr"} <= set(listing["agents"])
    for names in listing.values():
        assert all(name in shown for name in names)
