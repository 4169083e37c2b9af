"""Writing a torch network as a small ONNX file."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

_LARGE = 1000  # numbers


def export(network: torch.nn.Module, inputs: dict[str, Any], path: Path) -> None:
    """The first axis of each input may have any length. Large weights are stored as bytes, scaled by row."""
    file, axes = io.BytesIO(), {name: {0: "length"} for name in inputs}
    torch.onnx.export(network.eval(), (*inputs.values(),), file, input_names=[*inputs], dynamic_axes=axes, dynamo=False)
    model = onnx.load_from_string(file.getvalue())
    for tensor in [each for each in model.graph.initializer if np.prod(each.dims) >= _LARGE]:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        scale = np.abs(weights).max(axis=-1, keepdims=True) / 127 + np.float32(1e-12)
        tensor.CopyFrom(numpy_helper.from_array(np.round(weights / scale).astype(np.int8), f"{name}.bytes"))
        model.graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        model.graph.node.insert(0, helper.make_node("Mul", [f"{name}.floats", f"{name}.scale"], [name]))
        model.graph.node.insert(
            0, helper.make_node("Cast", [tensor.name], [f"{name}.floats"], to=onnx.TensorProto.FLOAT)
        )
    for node in model.graph.node:
        node.doc_string = ""  # it has the paths of this machine
    onnx.save(model, path)
