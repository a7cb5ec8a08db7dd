"""A learnt screener that the station has sent up the link."""

from pathlib import Path

import numpy as np

from skycount_core.frames import Camera, Frame
from skycount_core.learnt_screener import weights_id, with_weights
from skycount_core.model_file import DEFAULT_SCREENER, ModelFileError, read_model
from skycount_edge.screening.screener import Screener
from skycount_edge.sources import Shot

NAME = Path("the station's screener")
TRIAL_SIDE_PX = 256


def sent_screener(own: Screener, screener_id: bytes, weights: bytes) -> Screener:
    """The aircraft's own gate under these weights, with the settings of `own`. No graph comes from the station.

    Raises SkycountError unless they are whole, were learnt on this gate, and screen a trial picture.
    """
    if weights_id(weights) != screener_id:
        raise ModelFileError(f"{NAME}: its weights do not match their digest")
    screener = own.with_model(with_weights(read_model(DEFAULT_SCREENER).onnx, weights, NAME))
    picture = np.random.default_rng(0).integers(64, 192, (TRIAL_SIDE_PX, TRIAL_SIDE_PX, 3), np.uint8)
    try:
        screener.screen(Shot(Frame("0" * 32, "trial", camera=Camera(TRIAL_SIDE_PX, TRIAL_SIDE_PX)), pixels=picture))
    except Exception as error:  # each runtime has errors of its own
        raise ModelFileError(f"{NAME}: it fails on a trial picture ({error})") from None
    return screener
