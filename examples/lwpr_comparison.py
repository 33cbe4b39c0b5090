"""LWPR in batch, online, and online with the optimiser, on a 3-to-2 function rotated into five dimensions.

This redoes "Learning Inverse Kinematic", a study after D'Souza, Vijayakumar and Schaal, and draws its four plots.

python examples/lwpr_comparison.py [picture.png]
"""

import copy
import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import special_ortho_group

from kickabout.models import LWPR

SAMPLES, ALPHA = 500, 0.6


def function(x: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(x[:, 0]) * np.sin(x[:, 1]), np.sin(x[:, 0]) * np.cos(x[:, 2])])


def line(first: np.ndarray) -> np.ndarray:
    """The function maps it to a circle."""
    return np.column_stack([first, np.full((len(first), 2), np.pi / 4)])


def online(model: LWPR, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The prediction for each sample, just after learning it."""
    return np.vstack([model.partial_fit(x[[i]], y[[i]]).predict(x[[i]]) for i in range(len(x))])


def nmse(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.mean(np.square(predicted - true) / y.var(axis=0)))


rng = np.random.default_rng(0)
rotation = special_ortho_group.rvs(5, random_state=rng)[:3]
x = rng.uniform(0, 2 * np.pi, (SAMPLES, 3))
y = function(x) + rng.normal(0, 0.01, (SAMPLES, 2))
batch = LWPR(outside="extrapolate").fit(x @ rotation, y)

test, taught = line(np.arange(0, 2 * np.pi, 0.05)), line(np.arange(1, SAMPLES + 1) / SAMPLES * 2 * np.pi)
# The study's optimiser shifts each input by alpha times its distance from an ideal one, and keeps its target.
shifted = taught + ALPHA * (taught - line(4 * taught[:, 0]))
curves = {"Batch": (batch, batch.predict(test @ rotation), function(test))}
for title, inputs in (("Online", taught), ("Online with the optimiser", shifted)):
    model = copy.deepcopy(batch)
    curves[title] = model, online(model, inputs @ rotation, function(taught)), function(taught)

figure = Figure((8, 8), layout="constrained")
first, *rest = figure.subplots(2, 2, subplot_kw={"aspect": "equal", "xlim": (-1.1, 1.1), "ylim": (-1.1, 1.1)}).flat
first.plot(*y.T, ".", markersize=4)
first.set_title("Noisy samples")
for axes, (title, (model, predicted, true)) in zip(rest, curves.items(), strict=True):
    axes.plot(*true.T, ":", color="grey")
    axes.plot(*predicted.T)
    axes.set_title(f"{title}: nMSE {nmse(predicted, true):.2g}")
    afterwards = nmse(model.predict(test @ rotation), function(test))
    print(f"{title}: nMSE {nmse(predicted, true):.2g} as plotted, and {afterwards:.2g} on the test line afterwards")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "lwpr_comparison.png", dpi=100)
