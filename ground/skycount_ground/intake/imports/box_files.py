"""Another model's boxes: MegaDetector's batch output, or a COCO data set with or without scores."""

from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from skycount_ground.base.errors import StationError
from skycount_ground.intake.imports.labels import Label, Labels, Picture, read_json, shaped

Score = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[FiniteFloat, Field(ge=0)]
Xywh = tuple[FiniteFloat, FiniteFloat, Side, Side]


class _Detection(BaseModel):
    category: str | int
    conf: Score
    bbox: Xywh  # in shares of the picture's sides
    frame_number: int | None = None


class _Image(BaseModel):
    file: str
    detections: list[_Detection] | None = None
    failure: str | None = None
    frames_processed: list[int] = []


class _Detector(BaseModel):
    typical_detection_threshold: Annotated[float, Field(gt=0, lt=1)] | None = None


class _Info(BaseModel):
    detector_metadata: _Detector | None = None


class _MegaDetector(BaseModel):
    images: list[_Image]
    detection_categories: dict[str, str]
    info: _Info = _Info()


class _CocoImage(BaseModel):
    id: int | str
    file_name: str
    width: Annotated[FiniteFloat, Field(gt=0)] | None = None
    height: Annotated[FiniteFloat, Field(gt=0)] | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: Xywh
    score: Score = 1.0
    iscrowd: bool = False


class _Category(BaseModel):
    id: int | str
    name: str


class _Coco(BaseModel):
    images: list[_CocoImage]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_boxes(data: bytes, name: str) -> Labels:
    document = read_json(data, name)
    if isinstance(document, list):
        raise StationError(
            f"{name}: a bare list of COCO results names no pictures; make it the data set's `annotations`"
        )
    if isinstance(document, dict) and "annotations" in document:
        return _coco(shaped(document, _Coco, name, "COCO JSON"), name)
    return _megadetector(shaped(document, _MegaDetector, name, "MegaDetector or COCO JSON"), name)


def _box(xywh: Xywh, score: float, name: str) -> Label:
    x, y, width, height = xywh
    return Label(x, y, x + width, y + height, score, name)


def _megadetector(document: _MegaDetector, name: str) -> Labels:
    categories, pictures, failed = document.detection_categories, list[Picture](), []
    for image in document.images:
        if image.failure or image.detections is None:
            failed.append(image.file)
            continue
        frames: dict[int | None, list[Label]] = {number: [] for number in image.frames_processed}
        for one in image.detections:
            if str(one.category) not in categories:
                raise StationError(f"{name}: {image.file} has a box of the unlisted category {one.category!r}")
            frames.setdefault(one.frame_number, []).append(_box(one.bbox, one.conf, categories[str(one.category)]))
        pictures += [Picture(image.file, boxes, (1, 1), number) for number, boxes in (frames or {None: []}).items()]
    detector = document.info.detector_metadata
    threshold = detector.typical_detection_threshold if detector else None
    return Labels(list(categories.values()), pictures, unsearched=failed, threshold=threshold)


def _coco(document: _Coco, name: str) -> Labels:
    categories = {str(one.id): one.name for one in document.categories}
    pictures = {
        str(one.id): Picture(one.file_name, size=(one.width, one.height) if one.width and one.height else None)
        for one in document.images
    }
    if len(pictures) < len(document.images):
        raise StationError(f"{name}: two of its images have the same id")
    for number, one in enumerate(document.annotations):
        picture, category = pictures.get(str(one.image_id)), categories.get(str(one.category_id))
        if picture is None or category is None:
            raise StationError(f"{name}: annotation {number} names an image or a category that the file does not list")
        if one.iscrowd:
            raise StationError(f"{name}: annotation {number} is a crowd, which does not say how many animals it holds")
        picture.labels.append(_box(one.bbox, one.score, category))
    return Labels(list(categories.values()), list(pictures.values()))
