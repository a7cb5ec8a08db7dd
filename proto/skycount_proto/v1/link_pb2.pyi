from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Report(_message.Message):
    __slots__ = ("sequence", "open", "frame", "windows", "overview", "heartbeat", "settle", "close")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    OVERVIEW_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    SETTLE_FIELD_NUMBER: _ClassVar[int]
    CLOSE_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    open: Open
    frame: FrameRecord
    windows: WindowPictures
    overview: Overview
    heartbeat: Heartbeat
    settle: Settle
    close: Close
    def __init__(self, sequence: _Optional[int] = ..., open: _Optional[_Union[Open, _Mapping]] = ..., frame: _Optional[_Union[FrameRecord, _Mapping]] = ..., windows: _Optional[_Union[WindowPictures, _Mapping]] = ..., overview: _Optional[_Union[Overview, _Mapping]] = ..., heartbeat: _Optional[_Union[Heartbeat, _Mapping]] = ..., settle: _Optional[_Union[Settle, _Mapping]] = ..., close: _Optional[_Union[Close, _Mapping]] = ...) -> None: ...

class Reply(_message.Message):
    __slots__ = ("committed", "widening", "whole_frames", "scales", "screener_id", "screener_weights")
    COMMITTED_FIELD_NUMBER: _ClassVar[int]
    WIDENING_FIELD_NUMBER: _ClassVar[int]
    WHOLE_FRAMES_FIELD_NUMBER: _ClassVar[int]
    SCALES_FIELD_NUMBER: _ClassVar[int]
    SCREENER_ID_FIELD_NUMBER: _ClassVar[int]
    SCREENER_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    committed: int
    widening: int
    whole_frames: _containers.RepeatedScalarFieldContainer[bytes]
    scales: _containers.RepeatedCompositeFieldContainer[MeasuredScale]
    screener_id: bytes
    screener_weights: bytes
    def __init__(self, committed: _Optional[int] = ..., widening: _Optional[int] = ..., whole_frames: _Optional[_Iterable[bytes]] = ..., scales: _Optional[_Iterable[_Union[MeasuredScale, _Mapping]]] = ..., screener_id: _Optional[bytes] = ..., screener_weights: _Optional[bytes] = ...) -> None: ...

class MeasuredScale(_message.Message):
    __slots__ = ("frame_id", "cm_per_px")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    CM_PER_PX_FIELD_NUMBER: _ClassVar[int]
    frame_id: bytes
    cm_per_px: float
    def __init__(self, frame_id: _Optional[bytes] = ..., cm_per_px: _Optional[float] = ...) -> None: ...

class Open(_message.Message):
    __slots__ = ("flight_id", "name", "survey", "screener", "widen_at_settle", "takes_screeners", "screener_id")
    FLIGHT_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    SCREENER_FIELD_NUMBER: _ClassVar[int]
    WIDEN_AT_SETTLE_FIELD_NUMBER: _ClassVar[int]
    TAKES_SCREENERS_FIELD_NUMBER: _ClassVar[int]
    SCREENER_ID_FIELD_NUMBER: _ClassVar[int]
    flight_id: bytes
    name: str
    survey: str
    screener: str
    widen_at_settle: bool
    takes_screeners: bool
    screener_id: bytes
    def __init__(self, flight_id: _Optional[bytes] = ..., name: _Optional[str] = ..., survey: _Optional[str] = ..., screener: _Optional[str] = ..., widen_at_settle: bool = ..., takes_screeners: bool = ..., screener_id: _Optional[bytes] = ...) -> None: ...

class FrameRecord(_message.Message):
    __slots__ = ("id", "name", "time_us", "pose", "camera", "gap", "windows", "widening", "cm_per_px", "basis_cm_per_px", "shed", "screener_id", "time_is_utc", "frame_number", "frame_rate")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TIME_US_FIELD_NUMBER: _ClassVar[int]
    POSE_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    WIDENING_FIELD_NUMBER: _ClassVar[int]
    CM_PER_PX_FIELD_NUMBER: _ClassVar[int]
    BASIS_CM_PER_PX_FIELD_NUMBER: _ClassVar[int]
    SHED_FIELD_NUMBER: _ClassVar[int]
    SCREENER_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_IS_UTC_FIELD_NUMBER: _ClassVar[int]
    FRAME_NUMBER_FIELD_NUMBER: _ClassVar[int]
    FRAME_RATE_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    name: str
    time_us: int
    pose: Pose
    camera: Camera
    gap: str
    windows: _containers.RepeatedCompositeFieldContainer[Window]
    widening: int
    cm_per_px: float
    basis_cm_per_px: float
    shed: bool
    screener_id: bytes
    time_is_utc: bool
    frame_number: int
    frame_rate: float
    def __init__(self, id: _Optional[bytes] = ..., name: _Optional[str] = ..., time_us: _Optional[int] = ..., pose: _Optional[_Union[Pose, _Mapping]] = ..., camera: _Optional[_Union[Camera, _Mapping]] = ..., gap: _Optional[str] = ..., windows: _Optional[_Iterable[_Union[Window, _Mapping]]] = ..., widening: _Optional[int] = ..., cm_per_px: _Optional[float] = ..., basis_cm_per_px: _Optional[float] = ..., shed: bool = ..., screener_id: _Optional[bytes] = ..., time_is_utc: bool = ..., frame_number: _Optional[int] = ..., frame_rate: _Optional[float] = ...) -> None: ...

class Pose(_message.Message):
    __slots__ = ("lat", "lon", "height_m", "yaw_deg", "pitch_deg", "roll_deg", "above_ground")
    LAT_FIELD_NUMBER: _ClassVar[int]
    LON_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_M_FIELD_NUMBER: _ClassVar[int]
    YAW_DEG_FIELD_NUMBER: _ClassVar[int]
    PITCH_DEG_FIELD_NUMBER: _ClassVar[int]
    ROLL_DEG_FIELD_NUMBER: _ClassVar[int]
    ABOVE_GROUND_FIELD_NUMBER: _ClassVar[int]
    lat: float
    lon: float
    height_m: float
    yaw_deg: float
    pitch_deg: float
    roll_deg: float
    above_ground: bool
    def __init__(self, lat: _Optional[float] = ..., lon: _Optional[float] = ..., height_m: _Optional[float] = ..., yaw_deg: _Optional[float] = ..., pitch_deg: _Optional[float] = ..., roll_deg: _Optional[float] = ..., above_ground: bool = ...) -> None: ...

class Camera(_message.Message):
    __slots__ = ("width_px", "height_px", "focal_px", "name", "distortion", "band", "ortho")
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    FOCAL_PX_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DISTORTION_FIELD_NUMBER: _ClassVar[int]
    BAND_FIELD_NUMBER: _ClassVar[int]
    ORTHO_FIELD_NUMBER: _ClassVar[int]
    width_px: int
    height_px: int
    focal_px: float
    name: str
    distortion: _containers.RepeatedScalarFieldContainer[float]
    band: str
    ortho: Ortho
    def __init__(self, width_px: _Optional[int] = ..., height_px: _Optional[int] = ..., focal_px: _Optional[float] = ..., name: _Optional[str] = ..., distortion: _Optional[_Iterable[float]] = ..., band: _Optional[str] = ..., ortho: _Optional[_Union[Ortho, _Mapping]] = ...) -> None: ...

class Ortho(_message.Message):
    __slots__ = ("axes_m", "searched_px", "crs")
    class Ring(_message.Message):
        __slots__ = ("xy_px",)
        XY_PX_FIELD_NUMBER: _ClassVar[int]
        xy_px: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, xy_px: _Optional[_Iterable[int]] = ...) -> None: ...
    AXES_M_FIELD_NUMBER: _ClassVar[int]
    SEARCHED_PX_FIELD_NUMBER: _ClassVar[int]
    CRS_FIELD_NUMBER: _ClassVar[int]
    axes_m: _containers.RepeatedScalarFieldContainer[float]
    searched_px: _containers.RepeatedCompositeFieldContainer[Ortho.Ring]
    crs: str
    def __init__(self, axes_m: _Optional[_Iterable[float]] = ..., searched_px: _Optional[_Iterable[_Union[Ortho.Ring, _Mapping]]] = ..., crs: _Optional[str] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("audit", "xyxy_px", "context_xyxy_px", "score", "probability")
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    XYXY_PX_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_XYXY_PX_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    audit: bool
    xyxy_px: _containers.RepeatedScalarFieldContainer[int]
    context_xyxy_px: _containers.RepeatedScalarFieldContainer[int]
    score: float
    probability: float
    def __init__(self, audit: bool = ..., xyxy_px: _Optional[_Iterable[int]] = ..., context_xyxy_px: _Optional[_Iterable[int]] = ..., score: _Optional[float] = ..., probability: _Optional[float] = ...) -> None: ...

class WindowPictures(_message.Message):
    __slots__ = ("pictures",)
    PICTURES_FIELD_NUMBER: _ClassVar[int]
    pictures: _containers.RepeatedCompositeFieldContainer[WindowPicture]
    def __init__(self, pictures: _Optional[_Iterable[_Union[WindowPicture, _Mapping]]] = ...) -> None: ...

class WindowPicture(_message.Message):
    __slots__ = ("frame_id", "window", "picture")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    frame_id: bytes
    window: Window
    picture: bytes
    def __init__(self, frame_id: _Optional[bytes] = ..., window: _Optional[_Union[Window, _Mapping]] = ..., picture: _Optional[bytes] = ...) -> None: ...

class Overview(_message.Message):
    __slots__ = ("frame_id", "picture", "stand_in")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    STAND_IN_FIELD_NUMBER: _ClassVar[int]
    frame_id: bytes
    picture: bytes
    stand_in: bool
    def __init__(self, frame_id: _Optional[bytes] = ..., picture: _Optional[bytes] = ..., stand_in: bool = ...) -> None: ...

class Heartbeat(_message.Message):
    __slots__ = ("lat", "lon", "height_m", "frames_per_s", "backlog_bytes", "backlog_s", "disk_free_bytes", "temperature_c")
    LAT_FIELD_NUMBER: _ClassVar[int]
    LON_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_M_FIELD_NUMBER: _ClassVar[int]
    FRAMES_PER_S_FIELD_NUMBER: _ClassVar[int]
    BACKLOG_BYTES_FIELD_NUMBER: _ClassVar[int]
    BACKLOG_S_FIELD_NUMBER: _ClassVar[int]
    DISK_FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_C_FIELD_NUMBER: _ClassVar[int]
    lat: float
    lon: float
    height_m: float
    frames_per_s: float
    backlog_bytes: int
    backlog_s: float
    disk_free_bytes: int
    temperature_c: float
    def __init__(self, lat: _Optional[float] = ..., lon: _Optional[float] = ..., height_m: _Optional[float] = ..., frames_per_s: _Optional[float] = ..., backlog_bytes: _Optional[int] = ..., backlog_s: _Optional[float] = ..., disk_free_bytes: _Optional[int] = ..., temperature_c: _Optional[float] = ...) -> None: ...

class Settle(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Close(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LookupRequest(_message.Message):
    __slots__ = ("frame_ids", "survey", "brief")
    FRAME_IDS_FIELD_NUMBER: _ClassVar[int]
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    BRIEF_FIELD_NUMBER: _ClassVar[int]
    frame_ids: _containers.RepeatedScalarFieldContainer[bytes]
    survey: str
    brief: bool
    def __init__(self, frame_ids: _Optional[_Iterable[bytes]] = ..., survey: _Optional[str] = ..., brief: bool = ...) -> None: ...

class LookupReply(_message.Message):
    __slots__ = ("frames",)
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    frames: _containers.RepeatedCompositeFieldContainer[HeldFrame]
    def __init__(self, frames: _Optional[_Iterable[_Union[HeldFrame, _Mapping]]] = ...) -> None: ...

class HeldFrame(_message.Message):
    __slots__ = ("id", "flight_id", "record", "overview_px", "windows", "unsent_windows", "survey")
    ID_FIELD_NUMBER: _ClassVar[int]
    FLIGHT_ID_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    OVERVIEW_PX_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    UNSENT_WINDOWS_FIELD_NUMBER: _ClassVar[int]
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    flight_id: bytes
    record: FrameRecord
    overview_px: int
    windows: _containers.RepeatedCompositeFieldContainer[Window]
    unsent_windows: int
    survey: str
    def __init__(self, id: _Optional[bytes] = ..., flight_id: _Optional[bytes] = ..., record: _Optional[_Union[FrameRecord, _Mapping]] = ..., overview_px: _Optional[int] = ..., windows: _Optional[_Iterable[_Union[Window, _Mapping]]] = ..., unsent_windows: _Optional[int] = ..., survey: _Optional[str] = ...) -> None: ...
