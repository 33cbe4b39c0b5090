"""Writes a policy's network as ONNX, with all that is needed to use it without Kickabout."""

import json
from pathlib import Path

from onnx import TensorProto, helper, numpy_helper

from kickabout.errors import InputError
from kickabout.files import FORMAT_VERSION, write_atomically
from kickabout.skills.policy import Policy
from kickabout.skills.skill import GreedyMove

OPSET, IR_VERSION = 13, 7  # of 2020, so that the old runtimes on robots can load it


def write_onnx(path: str | Path, policy: Policy) -> None:
    """`observation` in; each move's `values` and the best `move` out. The metadata's values are JSON."""
    if not isinstance(policy.skill, GreedyMove):
        raise InputError(f"A {policy.skill.kind} policy is not a network, so it cannot be an .onnx file.")
    network, interface = policy.skill.network, policy.interface
    nodes, last, layers = [], "observation", len(network.weights)
    for i in range(layers):
        total = "values" if i == layers - 1 else f"sum{i}"
        nodes.append(helper.make_node("Gemm", [last, f"weights{i}", f"bias{i}"], [total]))
        if i < layers - 1:
            nodes.append(helper.make_node("Relu", [total], [last := f"layer{i}"]))
    nodes.append(helper.make_node("ArgMax", ["values"], ["move"], axis=1, keepdims=0))
    graph = helper.make_graph(
        nodes,
        policy.env,
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", interface.layout.size])],
        [
            helper.make_tensor_value_info("move", TensorProto.INT64, ["batch"]),
            helper.make_tensor_value_info("values", TensorProto.FLOAT, ["batch", len(network.biases[-1])]),
        ],
        [numpy_helper.from_array(array, name) for name, array in network.arrays().items()],
    )
    model = helper.make_model(
        graph, producer_name="kickabout", opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
    meta = {
        "format_version": FORMAT_VERSION,
        "env": policy.env,
        "options": dict(policy.options),
        **interface.describe(),
    }
    helper.set_model_props(model, {name: json.dumps(value) for name, value in meta.items()})
    write_atomically(path, model.SerializeToString())
