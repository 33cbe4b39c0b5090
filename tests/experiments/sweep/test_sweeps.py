"""A grid of runs: checked before any work, compared over its repeats, and never run twice."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kickabout
from kickabout.errors import InputError
from kickabout.experiments.evaluate import recipe as evaluate
from kickabout.experiments.kick import train as train_kick
from kickabout.experiments.runs.inputs import Inputs
from kickabout.experiments.sweep.options import Sweep
from kickabout.experiments.sweep.plan import read_sweep
from kickabout.experiments.sweep.staging import StagedRun, write_files

EVAL = 'command = "eval"\n[options]\npolicies = ["aibo-kick-baseline"]\nengine = "mujoco"\nepisodes = 2\n[grid]\n'
TRAIN = 'command = "train kick"\n[options]\nengine = "mujoco"\npopulation = 4\nbudget = 8\ntest_episodes = 2\n[grid]\n'


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, **options):
        Path("grid.toml").write_text(text)
        return kickabout.run("sweep", file="grid.toml", workers=1, **options)

    return run


def planned(file):
    """The cells of a sweep file, and the copies of their inputs."""
    folder = Path(file).parent / "copies"
    folder.mkdir(exist_ok=True)
    inputs = Inputs(folder, base=Path(file).parent)
    _, cells = read_sweep(Sweep(file=str(file)), inputs)
    return cells, inputs


@pytest.fixture
def evaluations(monkeypatch):
    """The seed of every `eval` cell that does real work. Those in `failing` raise."""
    seeds = []
    failing = set()
    execute = evaluate.execute

    def watched(options, run, plan):
        result = execute(options, run, plan)
        seeds.append(options.seed)
        if options.seed in failing:
            raise MemoryError("<b>full</b>")
        return result

    monkeypatch.setattr(evaluate, "execute", watched)
    return seeds, failing


def test_a_grid_is_compared_over_its_seeds(sweep):
    result = sweep(EVAL + "seed = [0, 1]\noptions.incline_deg = [3, 12]\n")
    gentle, steep = result["comparison"]
    assert gentle["options.incline_deg"] == "3"
    assert gentle["repeats"] == 2
    assert gentle["least"] > steep["most"]
    scores = [cell["score"] for cell in result["cells"] if cell["options.incline_deg"] == 3]
    alone = kickabout.run(
        "eval",
        policies=["aibo-kick-baseline"],
        engine="mujoco",
        episodes=2,
        seed=1,
        workers=1,
        options={"incline_deg": 3},
    )
    assert gentle["score"] == pytest.approx(sum(scores) / 2)
    assert scores[1] == alone["policies"]["aibo-kick-baseline"][alone["compared_on"]]
    assert Path(result["report"]).read_text().count("<img") == 1


def test_a_rerun_does_only_failed_and_new_cells(sweep, evaluations):
    seeds, failing = evaluations
    failing.add(1)
    first = sweep(EVAL + "seed = [0, 1, 2]")
    assert ["error" in cell for cell in first["cells"]] == [False, True, False]
    assert first["failed"] == 1
    assert "&lt;b&gt;full" in Path(first["report"]).read_text()
    failing.clear()
    seeds.clear()
    second = sweep(EVAL + "seed = [3, 0, 1, 2]")
    assert seeds == [3, 1]
    assert second["failed"] == 0
    assert second["cells"][1] == first["cells"][0]


def test_a_changed_input_file_makes_a_new_cell(sweep):
    Path("grid.toml").write_text(TRAIN + 'from = ["mine.mot"]')
    Path("mine.mot").write_text("#MSq\nadvanceTime 300\nload nod.pos\n#END\n")
    names = []
    for angle in (-0.2, -0.2, -0.3):
        Path("nod.pos").write_text(f"#POS\nNECK:tilt {angle} 1\n#END\n")
        (cell,), _ = planned("grid.toml")
        names.append(cell.name)
    assert names[0] == names[1] != names[2]


def test_an_interrupted_sweep_resumes_to_the_same_result(sweep, monkeypatch):
    monkeypatch.setattr(train_kick, "sections", lambda *given: [])  # their plots take most of the time
    whole = sweep(TRAIN + "seed = [0, 1]", out="whole")
    calls = []

    def dying(*given):
        calls.append(given)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return []

    monkeypatch.setattr(train_kick, "sections", dying)
    with pytest.raises(KeyboardInterrupt):
        sweep(TRAIN + "seed = [0, 1]", out="broken")
    second = Path("broken", whole["cells"][1]["cell"])
    (second / "result.json").unlink()
    (second / "trials.jsonl").write_text((second / "trials.jsonl").read_text()[:700])  # as a kill leaves it
    assert kickabout.run("resume", run="broken")["cells"] == whole["cells"]
    assert len(calls) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRAIN + "budgit = [8]", "did you mean 'budget'"),
        (TRAIN + "budget = [8, -1]", "where budget = -1: The option budget cannot be -1"),
        (TRAIN + "budget = [8, 2]", "less than one iteration"),
        (TRAIN + "seed = 3", "must be a list"),
        (TRAIN + "seed = [1, 1]", "twice"),
        (TRAIN + 'from = ["aibo-kick-baseline", "missing.mot"]', "no policy file"),
        (TRAIN + "options.incline_deg = [3, 300]", "incline_deg"),
        (TRAIN + "options.slope = [3]", "slope"),
        (TRAIN + "workers = [2]", "to the sweep itself"),
        (TRAIN + 'robot = ["lola:robot.sock"]', "only stand-ins"),
        (TRAIN + f"seed = {list(range(200))}\nbudget = {list(range(8, 108))}", "over the limit"),
        ('command = "ground"\n[options]\nlogs = ["missing.csv"]', "missing.csv"),
        (EVAL + 'env = ["NaoWalk-v0"]', "made for"),
        ("command = 'eval'\ngrid = 3", "grid in .* cannot be 3"),
        ("[options]", "lacks command"),
        ('command = "deploy"', "command to sweep"),
        ("[gird]", "did you mean 'grid'"),
        ("command = ", "not valid TOML"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_is_refused_before_anything_runs(sweep, text, message):
    with pytest.raises(InputError, match=message):
        sweep(text)
    assert [path.name for path in Path().iterdir()] == ["grid.toml"]


def test_a_recipes_own_check_sees_every_cell_and_every_run_before_any_work(sweep, evaluations, monkeypatch):
    seeds, _ = evaluations

    usual_check = evaluate.check

    def check(options):
        if options.episodes == 3:
            raise InputError("Three is unlucky.")
        return usual_check(options)

    monkeypatch.setattr(evaluate, "check", check)
    with pytest.raises(InputError, match="where episodes = 3: Three is unlucky"):
        sweep(EVAL + "episodes = [2, 3]")
    with pytest.raises(InputError, match="Three is unlucky"):
        kickabout.run("eval", policies=["aibo-kick"], episodes=3, out="alone")
    assert seeds == []
    assert not Path("alone").exists()


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("train walk", 'env = "NaoOmniWalk-v0"'),
        ("train kick", "variable = true\nbudget = 45000\noptions.rolling_deceleration = 0.3"),
        ("calibrate kick", 'policy = "aibo-kick-baseline"\noptions.rolling_deceleration = 0.3'),
    ],
    ids=["walk", "variable", "calibrate"],
)
def test_a_start_that_its_recipe_moves_to_another_env_passes_the_check(tmp_path, command, options):
    file = tmp_path / "grid.toml"
    file.write_text(f'command = "{command}"\n[options]\nengine = "mujoco"\n{options}')
    cells, _ = planned(file)
    assert len(cells) == 1


@settings(max_examples=10)
@given(st.lists(st.integers(0, 99), min_size=1, max_size=4, unique=True), st.permutations([8, 12]))
def test_a_cells_name_depends_on_its_options_alone(tmp_path_factory, seeds, budgets):
    file = tmp_path_factory.mktemp("plan") / "grid.toml"
    file.write_text(TRAIN + f"budget = {budgets}\nseed = {seeds}")
    cells, _ = planned(file)
    file.write_text(TRAIN + f"seed = [{seeds[-1]}]\nbudget = [{budgets[-1]}]")
    assert len({cell.name for cell in cells}) == 2 * len(seeds)
    (alone,), _ = planned(file)
    assert alone.name == cells[-1].name


def test_a_staged_cell_carries_a_surface_named_among_words(tmp_path):
    (tmp_path / "rug.toml").write_text("friction = 0.8")
    (tmp_path / "grid.toml").write_text(
        EVAL.replace("aibo-kick", "aibo-walk") + 'options.surface = ["hardboard:0.3,rug.toml"]\noptions.seconds = [1]'
    )
    (cell,), inputs = planned(tmp_path / "grid.toml")
    staged = StagedRun("eval", cell.options, inputs)
    (tmp_path / "rug.toml").unlink()
    shutil.rmtree(inputs.folder)
    write_files(tmp_path / "cell", staged.run())
    assert "hardboard:0.3,rug.toml" in (tmp_path / "cell/config.toml").read_text()
    assert [copy.read_text() for copy in (tmp_path / "cell").rglob("rug.toml")] == ["friction = 0.8"]
    with pytest.raises(InputError, match="outside"):
        write_files(tmp_path / "cell", {"../other": b""})
