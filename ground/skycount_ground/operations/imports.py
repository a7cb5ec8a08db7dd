"""Every kind of import."""

from skycount_ground.animals.labels.kinds import BOXES, POINTS
from skycount_ground.animals.labels.marks import MARKS
from skycount_ground.intake.imports.service import Kinds
from skycount_ground.intake.imports.totals import TOTALS

IMPORT_KINDS: Kinds = {"totals": TOTALS, "points": POINTS, "marks": MARKS, "boxes": BOXES}
