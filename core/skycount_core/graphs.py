"""Add to an ONNX graph, and drop what its outputs no longer need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skycount_core.onnx_messages import AttributeProto, ModelProto, NodeProto, TensorProto

_TYPES: dict[Any, int] = {
    "<f4": TensorProto.FLOAT,
    "<i8": TensorProto.INT64,
    "|u1": TensorProto.UINT8,
    "|i1": TensorProto.INT8,
}


def to_tensor(name: str, values: ArrayLike) -> TensorProto:
    """Floats become float32, and whole numbers other than bytes int64."""
    array = np.asarray(values)
    code = "<f4" if array.dtype.kind == "f" else array.dtype.str if array.itemsize == 1 else "<i8"
    return TensorProto(name=name, data_type=_TYPES[code], dims=array.shape, raw_data=array.astype(code).tobytes())


def to_floats(tensor: TensorProto) -> NDArray[np.float32]:
    """Raises ValueError if the tensor does not hold as many as its shape says."""
    code = "<f2" if tensor.data_type == TensorProto.FLOAT16 else "<f4"
    return np.frombuffer(tensor.raw_data, code).reshape(tensor.dims).astype(np.float32, copy=False)


class Graph:
    """A copy of a model, to which each call adds a node: `graph("Add", tensor, 1.0)` gives the sum's name."""

    def __init__(self, model: ModelProto) -> None:
        self.model = ModelProto()
        self.model.CopyFrom(model)
        self._graph = self.model.graph
        taken = {name.partition("/")[0] for node in self._graph.node for name in node.output}
        self._prefix = next(free for n in range(len(taken) + 1) if (free := f"added{n}") not in taken)
        self._names = 0

    def __call__(self, operation: str, *inputs: str | ArrayLike, **settings: str | int | Sequence[int]) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        attributes = [_attribute(name, value) for name, value in settings.items()]
        output = self._new_name()
        self._graph.node.append(
            NodeProto(name=output, op_type=operation, input=names, output=[output], attribute=attributes)
        )
        return output

    def take_output(self, output: str) -> str:
        """Rename an output's tensor, so that more can be done to it and the result given under its name."""
        name = self._new_name()
        for node in self._graph.node:
            for tensors in (node.input, node.output):
                if output in tensors:
                    tensors[:] = [name if tensor == output else tensor for tensor in tensors]
        return name

    def graft(self, other: ModelProto, pixels: str = "pixels") -> str:
        """Add a network that reads these pixels. Gives the prefix that its tensors' names now have.

        Weights that the graph holds already are shared.
        """
        prefix, held = self._new_name(), {tensor.name: tensor for tensor in self._graph.initializer}
        names = {"": "", "pixels": pixels}
        for tensor in other.graph.initializer:
            if held.get(tensor.name) == tensor:
                names[tensor.name] = tensor.name
            else:
                self._graph.initializer.append(tensor)
                self._graph.initializer[-1].name = prefix + tensor.name
        for node in other.graph.node:
            self._graph.node.append(node)
            added = self._graph.node[-1]
            added.name = node.name and prefix + node.name
            for tensors in (added.input, added.output):
                tensors[:] = [names.get(name, prefix + name) for name in tensors]
        return prefix

    def finish(self, **outputs: str) -> ModelProto:
        """The model, which gives these tensors under these names and holds nothing that they do not need."""
        graph = self._graph
        graph.ClearField("output")
        for name, tensor in outputs.items():
            if tensor != name:
                graph.node.append(NodeProto(op_type="Identity", input=[tensor], output=[name]))
            graph.output.add(name=name).type.tensor_type.elem_type = TensorProto.FLOAT
        needed = set(outputs)
        for index in reversed(range(len(graph.node))):
            if needed.isdisjoint(graph.node[index].output):
                del graph.node[index]
            else:
                needed.update(graph.node[index].input)
        for index in reversed(range(len(graph.initializer))):
            if graph.initializer[index].name not in needed:
                del graph.initializer[index]
        graph.ClearField("value_info")
        return self.model

    def _constant(self, values: ArrayLike) -> str:
        self._graph.initializer.append(to_tensor(self._new_name(), values))
        return self._graph.initializer[-1].name

    def _new_name(self) -> str:
        self._names += 1
        return f"{self._prefix}/{self._names}"


def _attribute(name: str, value: str | int | Sequence[int]) -> AttributeProto:
    if isinstance(value, str):
        return AttributeProto(name=name, type=AttributeProto.STRING, s=value.encode())
    if isinstance(value, int):
        return AttributeProto(name=name, type=AttributeProto.INT, i=value)
    return AttributeProto(name=name, type=AttributeProto.INTS, ints=value)
