"""The fit of specimens to a robot's trials, and what is said of it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kickabout
from kickabout.assets import load_robot
from kickabout.envs.rollouts import Setting, Workers, roll_out
from kickabout.physics.specimen import draw_specimen
from kickabout.sim2real.grounding import Grounder
from kickabout.sim2real.grounding.bench import walk
from kickabout.sim2real.grounding.ensemble import Ensemble
from kickabout.sim2real.grounding.evidence import Evidence
from kickabout.sim2real.grounding.findings import findings, joint_in_words
from kickabout.sim2real.grounding.response import LONG_MEMORY, SHORT_MEMORY, JointResponse
from kickabout.sim2real.grounding.simulated_trials import record_simulation
from kickabout.sim2real.grounding.specimen_fit import Check, SpecimenFit
from kickabout.sim2real.grounding.traits import Traits
from kickabout.sim2real.strangers.drawing import with_troubles
from kickabout.sim2real.trials import Recording
from kickabout.skills.nao.gait import PARAMETERS, WALK

NAO = load_robot("nao")
TRAITS = Traits(NAO, WALK.joints)
START = kickabout.load_policy("nao-walk-baseline").skill.parameters[0]
EXPLORER = walk(START, 0.03)
BASE = Setting("NaoWalk-v0", "mujoco", options={"seconds": 3})


@pytest.fixture(scope="module")
def fitted():
    """To a robot on the other engine, with a long delay and integral action in its servos."""
    worn = replace(draw_specimen(NAO, 1), delay=0.03)
    robot = with_troubles(worn, NAO, ["another law in its servos"], np.random.default_rng(0))
    recordings = record_simulation(replace(BASE, engine="pybullet", specimen=robot), EXPLORER, range(4))
    grounder = Grounder("fit-randomise", BASE, np.random.default_rng(0), Workers(), members=128)
    grounder.ground(EXPLORER, recordings)
    return grounder


def test_the_fit_reaches_beyond_the_specimens_and_stays_unsure_of_what_logs_cannot_show(fitted):
    members = fitted.ensemble.members
    delays = np.array([member.delay for member in members])
    assert delays.mean() == pytest.approx(0.03, abs=0.004) and max(NAO.delay) < 0.021
    assert delays.std() < 0.003
    spreads = fitted.ensemble.scores.std(axis=0)
    assert spreads[TRAITS.columns["gyro_offset"]].min() > 0.6


def test_the_joint_response_learns_what_no_physical_number_can(fitted):
    assert fitted.ensemble.mean().response[[SHORT_MEMORY, LONG_MEMORY]].sum() > 0.2


def test_the_findings_name_what_is_wrong(fitted):
    assert findings(fitted.ensemble) == ["its commands or its sensors come late"]


def test_one_weak_joint_is_told_from_wear_in_all_of_them():
    scores = 0.3 * TRAITS.draw(np.random.default_rng(0), 100)
    scores[:, TRAITS.columns["strength"].start + WALK.joints.index("LKneePitch")] -= 2
    scores[:, TRAITS.columns["backlash"]] += 2
    assert findings(Ensemble(TRAITS, scores)) == ["the left knee pitch joint is weak", "the gears have much play"]


def test_nothing_is_said_of_a_robot_of_which_nothing_is_known():
    assert findings(Ensemble(TRAITS, TRAITS.draw(np.random.default_rng(0), 100))) == []
    assert joint_in_words("LFr:rotor") == "the joint LFr:rotor"


def test_a_fit_is_used_only_while_it_foresees_new_trials_better(fitted):
    assert fitted.checks[-1].grounded < 0.4 * fitted.checks[-1].ungrounded
    assert fitted.setting.specimen is fitted.ensemble
    doubted = replace(fitted, checks=[Check(ungrounded=0.01, grounded=0.02)])
    assert doubted.setting.specimen == "random" and doubted.setting.command_filter is None


def test_a_fall_too_early_to_leave_a_signature_still_teaches_the_fit():
    gait = START.copy()
    gait[list(PARAMETERS).index("feet_back")] = 0.042
    rng = np.random.default_rng(0)
    fit = SpecimenFit(Ensemble(TRAITS, TRAITS.draw(rng, 64)), BASE, rng, Workers())

    def risk():
        return roll_out(replace(BASE, specimen=fit.ensemble), walk(gait), range(64))["fell"].mean()

    before = risk()
    nothing = Recording(np.zeros((0, WALK.layout.size)), np.zeros((0, len(WALK.joints))))
    fit.update(Evidence(walk(gait), (nothing,), fell=True))
    assert risk() > before + 0.25


def test_the_exploration_that_is_chosen_tells_more_and_is_safe():
    falling = START.copy()
    falling[list(PARAMETERS).index("feet_back")] = 0.05
    rng = np.random.default_rng(0)
    fit = SpecimenFit(Ensemble(TRAITS, 0.5 * TRAITS.draw(rng, 64)), BASE, rng, Workers())
    drowned_in_noise = walk(START, 0.06)
    assert fit.most_telling([drowned_in_noise, EXPLORER]) is EXPLORER
    assert fit.most_telling([drowned_in_noise, walk(falling)]) is drowned_in_noise


def test_a_robots_paced_log_and_a_simulators_have_one_signature():
    fast = kickabout.load_policy("nao-walk")
    (asked,) = record_simulation(BASE, fast, [0])
    sent = asked.as_sent(WALK, NAO)
    signature = Evidence(fast, (sent,)).signature(NAO)
    assert np.abs(asked.targets - sent.targets).max() > 0.01
    assert np.array_equal(signature(asked), signature(sent))


def test_the_joint_response_leaves_other_specimens_alone():
    plain = replace(BASE, specimen=3)
    filtered = replace(plain, command_filter=JointResponse)
    assert roll_out(filtered, EXPLORER, [0])["score"] == roll_out(plain, EXPLORER, [0])["score"]


@given(st.integers(0, 2**32), st.floats(0, 20))
def test_any_scores_make_a_robot_that_can_be_simulated(seed, size):
    specimen = TRAITS.specimen(size * TRAITS.draw(np.random.default_rng(seed), 1)[0])
    episode = roll_out(replace(BASE, specimen=specimen, options={"seconds": 0.1}), EXPLORER, [0])
    assert np.isfinite(episode["score"]).all()
