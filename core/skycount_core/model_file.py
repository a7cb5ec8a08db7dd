"""A model file: an ONNX graph whose metadata says what it finds, at what scale, and how it was made.

Every graph takes `pixels`: uint8, (batch, height, width, 3), BGR, with both sides multiples of `SIDE_MULTIPLE_PX`.
A detector gives `boxes` (batch, n, 4) as xyxy in input pixels, and `scores` (batch, n, species).
It may also give `embeddings` (batch, d, height / stride, width / stride), in which things that look alike lie close.
A gate gives `heat` (batch, height / stride, width / stride): the chance that an animal is centred in each cell.
A detector that `learn` wrote also carries its own screener, which `skycount_core.learnt_screener` opens.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from google.protobuf.message import DecodeError

from skycount_core.errors import SkycountError
from skycount_core.frames import Band
from skycount_core.onnx_messages import ModelProto, TensorProto

FORMAT_VERSION = 2
METADATA_KEY = "skycount"
SIDE_MULTIPLE_PX = 32
MAX_FILE_BYTES = 1 << 30
SHIPPED_DIR = Path(__file__).with_name("models")
DEFAULT_SCREENER = "gate"
DEFAULT_VERIFIER = "verifier"
BASE_VERIFIER = "verifier-base"  # less specialised than the default, so a new species is taught on it


class ModelFileError(SkycountError):
    pass


@dataclass(frozen=True)
class Species:
    """Lengths are of a box's longer side on the ground. A box outside `min_length_m` to `max_length_m` is ruled out."""

    name: str
    length_m: float
    min_length_m: float
    max_length_m: float
    threshold: float = 0.5  # the score at which false and missed animals balanced on the validation pictures


@dataclass(frozen=True)
class ModelInfo:
    architecture: str
    kind: Literal["detector", "gate"]
    species: tuple[Species, ...]
    cm_per_px: float  # of the network's input
    training_cm_per_px: float  # of the training pictures, which is what `--scale 1` means
    confident_score: float  # as a screener: windows above this are sent first
    floor_score: float  # as a screener: windows down to this are sent while the link has room
    stride_px: int = 0  # a gate's cell
    needs_nms: bool = True
    precision: Literal["float16", "int8"] = "float16"
    scoring: dict[str, float] | None = None  # a verifier's own weights for scoring animals, by covariate
    network: dict[str, Any] = field(default_factory=dict)  # what `train` needs to build it again
    provenance: dict[str, Any] = field(default_factory=dict)  # data, recipe and validation scores
    band: Band = Band.VISIBLE
    taught: bool = False  # from marks: a picture without tags is then taken at the taught pictures' scale
    scale_known: bool = True  # if not, its centimetres are nominal, and every picture is taken at the taught scale
    window_cm_per_px: float | None = None  # as a screener: the scale that its verifier needs, if not that of training
    screener_id: str | None = None  # of the learnt screener that it is, or that it carries

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


@dataclass(frozen=True)
class ModelFile:
    path: Path
    info: ModelInfo
    onnx: ModelProto


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED_DIR.glob("*.onnx"))}


def read_model(name_or_path: str | Path) -> ModelFile:
    """Open a shipped model by name, or any other by path. The file is only parsed: nothing in it runs."""
    shipped = shipped_models()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise ModelFileError(f"{path}: no such model file; the shipped models are {', '.join(shipped)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ModelFileError(f"{path}: a model file may be at most {MAX_FILE_BYTES >> 20} MiB")
    return parse_model(path.read_bytes(), path)


def parse_model(content: bytes, path: Path) -> ModelFile:
    try:
        onnx = ModelProto.FromString(content)
    except DecodeError:
        raise ModelFileError(f"{path}: not a whole ONNX file; it is cut short or of another format") from None
    if any(tensor.data_location == TensorProto.EXTERNAL for tensor in onnx.graph.initializer):
        raise ModelFileError(f"{path}: not a Skycount model file; its weights lie in other files")
    return ModelFile(path, parse_info(path, onnx), onnx)


def described(onnx: ModelProto, info: ModelInfo, path: Path) -> ModelFile:
    """The graph, with `info` as its only metadata."""
    del onnx.metadata_props[:]
    onnx.metadata_props.add(key=METADATA_KEY, value=info.to_json())
    return ModelFile(path, info, onnx)


def write_model(model: ModelFile, path: Path) -> ModelFile:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".part")
    partial.write_bytes(model.onnx.SerializeToString())
    partial.replace(path)
    return ModelFile(path, model.info, model.onnx)


def parse_info(path: Path, onnx: ModelProto) -> ModelInfo:
    metadata = {entry.key: entry.value for entry in onnx.metadata_props}
    if METADATA_KEY not in metadata:
        raise ModelFileError(f"{path}: not a Skycount model file, or cut short; `skycount learn` writes one")
    try:
        fields = json.loads(metadata[METADATA_KEY])
        if fields.pop("format_version") > FORMAT_VERSION:
            raise ModelFileError(f"{path}: written by a newer Skycount; upgrade to open it")
        fields["species"] = tuple(Species(**species) for species in fields["species"])
        fields["band"] = Band(fields.get("band", Band.VISIBLE))
        fields["scoring"] = {name: float(weight) for name, weight in (fields.get("scoring") or {}).items()} or None
        return ModelInfo(**fields)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path}: its description is damaged ({error})") from None
