import pytest

from tests.toy_models import write_detector, write_gate


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """Settings for the toy models."""
    folder = tmp_path_factory.mktemp("toys")
    models = {"screener": write_gate(folder / "gate.onnx"), "model": write_detector(folder / "toy.onnx")}
    return {name: str(path) for name, path in models.items()} | {"runtime": "onnxruntime"}
