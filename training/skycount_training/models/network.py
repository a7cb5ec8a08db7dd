"""A detector: backbone, neck and head."""

from torch import Tensor, nn

from skycount_training.models.backbones import Backbone
from skycount_training.models.heads import AnchorFreeHead, AnchorHead, DualHead, Prediction
from skycount_training.models.necks import ElanNeck, SplitNeck
from skycount_training.models.spec import NetworkSpec

NECK_AND_HEAD: dict[str, tuple[type[ElanNeck | SplitNeck], type[AnchorHead | AnchorFreeHead | DualHead]]] = {
    "YOLOv7-tiny": (ElanNeck, AnchorHead),
    "YOLOv7": (ElanNeck, AnchorHead),
    "YOLOv10n": (SplitNeck, DualHead),
    "YOLO11n": (SplitNeck, AnchorFreeHead),
}


class Network(nn.Module):
    def __init__(self, spec: NetworkSpec, backbone: Backbone) -> None:
        super().__init__()
        neck, head = NECK_AND_HEAD[spec.paper.baseline]
        self.spec = spec
        self.backbone = backbone
        self.neck = neck(spec, backbone.channels)
        self.head = head(spec, self.neck.channels)

    @property
    def needs_nms(self) -> bool:
        return not isinstance(self.head, DualHead)

    def forward(self, x: Tensor) -> list[Prediction]:
        """`x` is normalised NCHW, with sides that are multiples of 32. The last prediction is the one that detects."""
        return self.head(self.neck(self.backbone(x)))

    def detecting_parameters(self) -> int:
        """How many parameters inference uses, which leaves out a one-to-many head."""
        head = self.head.one_to_one if isinstance(self.head, DualHead) else self.head
        return sum(weights.numel() for part in (self.backbone, self.neck, head) for weights in part.parameters())


def build_network(spec: NetworkSpec, pretrained: bool = False) -> Network:
    """`pretrained` loads a timm backbone's ImageNet weights. The papers' own backbones have none."""
    return Network(spec, Backbone(spec, pretrained))
