"""A count's progress bars and its summary."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.filesize import decimal

from skycount.display import terminal
from skycount.workflows.count_result import CountProgress, CountResult

MAX_FILES_NAMED = 10


@contextmanager
def count_bars() -> Iterator[Callable[[CountProgress], None] | None]:
    """What to call with progress; None off a terminal, where nobody sees it."""
    with terminal.progress() as bars:
        screening = bars.add_task("Screening frames", total=None)
        verifying = bars.add_task("Verifying windows", total=None)
        linking = bars.add_task("Associating sightings", total=None, start=False, visible=False)

        def show(now: CountProgress) -> None:
            gaps = f"{now.gaps:,} not searched" if now.gaps else ""
            bars.update(
                screening, completed=now.frames, total=now.frames if now.linking else now.total_frames, detail=gaps
            )
            sent = f"{decimal(now.link_bytes)} over the link"
            bars.update(verifying, completed=now.windows_verified, total=now.windows_received or None, detail=sent)
            if now.linking:
                bars.start_task(linking)
                bars.update(linking, visible=True)
            else:  # more windows may come, so its clock must not stop
                bars.tasks[verifying].finished_time = None

        yield None if bars.disable else show
        bars.update(linking, completed=1, total=1)


def show_warnings(result: CountResult) -> None:
    _name_files([f"{gap['name']} was not searched: {gap['reason']}" for gap in result.gaps], terminal.warn)
    _name_files([f"{file['name']} was left out: {file['reason']}" for file in result.left_out], terminal.note)
    if result.unplaced:
        more = ", ..." if len(result.unplaced) > MAX_FILES_NAMED else ""
        terminal.warn(f"counted, but not placed on the map: {', '.join(result.unplaced[:MAX_FILES_NAMED])}{more}")
    for line in result.warnings:
        terminal.warn(line)


def _name_files(lines: Sequence[str], tell: Callable[[str], None]) -> None:
    for line in lines[:MAX_FILES_NAMED]:
        tell(line)
    if len(lines) > MAX_FILES_NAMED:
        tell(f"and {len(lines) - MAX_FILES_NAMED:,} more; --json lists them all")


def show_summary(result: CountResult, seconds: float, truth: Mapping[str, int] | None = None) -> None:
    if len(result.surveys) > 1:
        terminal.say()
        terminal.say(
            f"The pictures are of {len(result.surveys)} days or sites, so each is a survey of its own.", "bold"
        )
    for one in result.surveys:
        _show_survey(one, f", in {seconds:.1f} s" if len(result.surveys) == 1 else "", truth)


def none_found(result: CountResult) -> str:
    sought = ", ".join(dict.fromkeys(name for one in result.surveys for name in one.counts or ())) or "nothing"
    return (
        f"It looked for {sought}, and counted none. If your animals are in these pictures, a minute of clicks teaches "
        "them: open this survey's Teach page in the console"
    )


def _show_survey(result: CountResult, took: str, truth: Mapping[str, int] | None) -> None:
    counts, views = result.counts or {}, Counter[str]()
    for animal in result.animals:
        views[animal.species] += animal.views
    columns = {"Count": counts, **({"Truth": truth} if truth else {}), "Sightings": views}
    rows = [[name, *(column.get(name, 0) for column in columns.values())] for name in counts]
    if len(rows) > 1:
        rows.append(["total", *(sum(column.values()) for column in columns.values())])
    terminal.say()
    title = f"{result.survey}: {'provisional' if result.provisional else 'reviewed'} count"
    terminal.print_table(["Species", *columns], rows, title=title)
    terminal.say()
    if result.strata:
        by_stratum = [
            [name, *(own.get(one, 0) for one in counts), sum(own.values())] for name, own in result.strata.items()
        ]
        terminal.print_table(["Stratum", *counts, "Total"], by_stratum)
        terminal.say()

    saving = result.source_bytes / max(result.link_bytes, 1)
    fewer = f": {saving:.0f} times fewer bytes" if saving >= 2 else ""
    facts = [
        ("Looked for", ", ".join(counts) or "none of the survey's species"),
        ("Frames", f"{result.frames - len(result.gaps):,} of {result.frames:,} searched{took}"),
        ("Link", f"{decimal(result.link_bytes)} for {decimal(result.source_bytes)} of pictures{fewer}"),
        *(("Rests on" if index == 0 else "", caveat) for index, caveat in enumerate(result.caveats)),
        *([("Site", result.site)] if result.site else []),
        ("Survey id", result.survey_id),
    ]
    terminal.print_facts(facts)
