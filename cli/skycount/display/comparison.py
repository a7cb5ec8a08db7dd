"""A person's count beside the machine's."""

from skycount.display import terminal
from skycount_ground.estimates.comparison.views import PersonComparison

MISSES_LISTED = 10


def print_comparison(found: PersonComparison) -> None:
    pairs = (found.species | found.classes).items()
    rows = sorted((name, pair.person, pair.machine) for name, pair in pairs)
    terminal.print_table(["Species", "Person", "Machine"], [*rows, ("All", found.person, found.machine)])
    facts = [
        ("Found by both", f"{found.both:,}, of which {found.other_species:,} as different species"),
        ("By the person alone", f"{found.person_alone:,}"),
        ("By the machine alone", f"{found.machine_alone:,}"),
    ]
    shares = ("Machine's precision", found.precision), ("Machine's recall", found.recall)
    facts += [(label, f"{share:.1%}") for label, share in shares if share is not None]
    if missed := found.missed_by_both:
        facts.append(("Missed by both", f"{missed.value:,.1f} (95% interval {missed.low:,.0f} to {missed.high:,.0f})"))
    terminal.print_facts(facts, title=f"{found.name} against the machine")
    if misses := found.person_finds[:MISSES_LISTED]:
        places = [[round((one.xyxy_px[n] + one.xyxy_px[n + 2]) / 2) for n in (0, 1)] for one in misses]
        listed = [(one.frame, one.species, one.status.value, x, y) for one, (x, y) in zip(misses, places, strict=True)]
        title = "What the machine missed" + f" (the first {MISSES_LISTED}; --json lists all)" * (
            found.person_alone > MISSES_LISTED
        )
        terminal.print_table(["Frame", "Species", "Status", "x", "y"], listed, title=title, text_columns=3)
    for caveat in found.caveats:
        terminal.warn(caveat)
    if found.unsettled:
        terminal.say("To settle them, run `skycount serve` and open the survey's Compare page.")
