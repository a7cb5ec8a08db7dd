"""Every kind of import. Each lives in the wing that it writes to."""

from skycount_ground.intake.imports.service import Kinds
from skycount_ground.intake.imports.totals import TOTALS

IMPORT_KINDS: Kinds = {"totals": TOTALS}
