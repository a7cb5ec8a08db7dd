"""The least and the most of each number that a user may give about a recording, by its option's name."""

import math

RANGES = {
    "focal_px": (10, 1e6),
    "hfov_deg": (0.1, 170),
    "sensor_width_mm": (0.5, 200),
    "height_m": (1, 5000),
    "pitch_deg": (-180, 90),
    "takeoff_height_m": (-5000, 5000),
    "mount_yaw_deg": (-360, 360),
    "clock_offset_s": (-4e9, 4e9),
    "overlap": (0, 0.95),
    "idle_s": (0, math.inf),
}
