from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from skycount_core.frames import Rect
from skycount_ground.base.rest.fields import Body, Id, Name, View
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.detection.teaching.lengths import Ruler
from skycount_ground.detection.teaching.tables import MarkingState, Teaching, TeachingTask, TeachingWindow
from skycount_ground.detection.teaching.windows import windows_of
from skycount_ground.intake.uploads.originals import uploads_of
from skycount_ground.intake.uploads.tables import UploadState


class TaughtSpecies(Body):
    name: Name
    frame_id: Id = Field(description="The frame in which one animal was measured")
    length_px: float = Field(gt=0, description="That animal's length, from 4 to 400")


class TeachingMark(Body):
    x_px: float = Field(description="Of the animal's middle, in the upright, full-size frame")
    y_px: float
    species: Name


class TeachingFrame(View):
    id: str
    name: str
    width_px: int
    height_px: int


class TeachingWindowView(BaseModel):
    id: str
    frame_id: str
    frame_name: str
    xyxy_px: Rect = Field(description="Mark every animal whose middle lies in this")
    context_xyxy_px: Rect = Field(description="What its picture shows")
    length_px: float = Field(description="Of the longest species, in this frame")
    marks: list[TeachingMark]
    proposed: bool = Field(description="The marks are a draft model's, and nobody has touched them")
    state: MarkingState
    revision: int

    @classmethod
    def of(cls, window: TeachingWindow, frame: FrameRow, ruler: Ruler) -> "TeachingWindowView":
        names = list(ruler.lengths_px)
        marks = [TeachingMark(x_px=x, y_px=y, species=names[kind]) for x, y, kind in window.marks]
        own = {name: getattr(window, name) for name in cls.model_fields if hasattr(window, name)}
        return cls.model_validate(
            own | {"frame_name": frame.name, "length_px": ruler.longest_px(frame), "marks": marks}
        )


class ExpectedAccuracy(View):
    """On marks that were held out."""

    marks: int
    recall: float
    precision: float
    f1: float
    f1_low: float
    f1_high: float
    more_marks_help: bool
    advice: str


class TeachingView(BaseModel):
    species: list[TaughtSpecies] = []
    windows: list[TeachingWindowView] = Field(default=[], description="In the order in which to mark them")
    task: TeachingTask | None = Field(default=None, description="What the station is doing")
    stage: str | None = None
    share: float | None = Field(default=None, description="Of the task that is done")
    fault: str | None = Field(default=None, description="Why the last task failed")
    accuracy: ExpectedAccuracy | None = Field(default=None, description="Of the latest draft or model")
    model_id: str | None = Field(default=None, description="The latest that was learnt")
    refusal: str | None = Field(default=None, description="Why the survey was not counted with that one")
    counting: bool = Field(default=False, description="Whether the survey's pictures are still being counted")

    @classmethod
    def of(cls, session: Session, survey_id: str) -> "TeachingView":
        from skycount_ground.detection.learning import Accuracy  # SciPy is slow to import

        teaching = session.get(Teaching, survey_id)
        if teaching is None:
            return cls()
        ruler = Ruler.of(session, teaching)
        own = {name: getattr(teaching, name, None) for name in cls.model_fields}
        own["windows"] = [TeachingWindowView.of(*pair, ruler) for pair in windows_of(session, survey_id)]
        own["counting"] = any(upload.state == UploadState.COUNTING for upload in uploads_of(session, survey_id))
        own["accuracy"] = teaching.accuracy and ExpectedAccuracy.model_validate(Accuracy(**teaching.accuracy))
        return cls.model_validate(own)
