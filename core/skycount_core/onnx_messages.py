"""ONNX's protobuf messages, without the rest of its package, whose import takes longer than all of ours together.

`import onnx` costs half a second of CPU, nearly all of it in ml_dtypes; these messages alone cost 10 ms.
"""

import runpy
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

__all__ = ["AttributeProto", "ModelProto", "NodeProto", "TensorProto"]

if TYPE_CHECKING:
    from onnx import AttributeProto, ModelProto, NodeProto, TensorProto
else:  # protobuf keeps one class for each message, so these are the very classes that `onnx` gives
    _messages = runpy.run_path(str(Path(find_spec("onnx").origin).with_name("onnx_ml_pb2.py")))
    AttributeProto, ModelProto, NodeProto, TensorProto = (_messages[name] for name in __all__)
