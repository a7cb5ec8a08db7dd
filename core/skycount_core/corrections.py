"""A frame that comes again, as when the user corrects its height or adds a log. Aircraft and station agree on this."""

from dataclasses import replace

from skycount_core import geometry
from skycount_core.frames import Frame, Pose


def corrected(held: Frame, new: Frame) -> Frame:
    """The latest word holds, and what it leaves unknown stays as it was."""
    assert held.camera and new.camera
    stated = {name: value for name, value in vars(new.pose).items() if value is not None}
    if new.pose.height_m is None:
        del stated["above_ground"]
    camera = replace(new.camera, focal_px=new.camera.focal_px or held.camera.focal_px)
    dated = new if new.time else held
    return replace(
        held, time=dated.time, time_is_utc=dated.time_is_utc, pose=Pose(**vars(held.pose) | stated), camera=camera
    )


def may_set_scale(held: Frame, new: Frame) -> bool:
    """A scale that was only assumed does not displace one that was measured."""

    def is_measured(frame: Frame) -> bool:
        return frame.camera is not None and geometry.cm_per_px(frame.pose, frame.camera) is not None

    return is_measured(new) or not is_measured(corrected(held, new))
