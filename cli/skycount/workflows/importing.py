"""Showing, making, listing and undoing imports at the terminal."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from skycount.display import terminal
from skycount_core.errors import SkycountError
from skycount_ground.base.settings import Settings
from skycount_ground.intake.imports.service import (
    MAX_FILE_BYTES,
    ImportView,
    Offer,
    imports_in_force,
    run_import,
    undo_import,
)
from skycount_ground.operations.imports import IMPORT_KINDS
from skycount_ground.operations.opening import existing_station, open_station
from skycount_ground.operations.tasks.associating import associate_due
from skycount_ground.surveys.areas.layers import read_gis_file
from skycount_ground.surveys.service import named_or_latest
from skycount_ground.surveys.sites.names import tidy_name

OPERATOR = "command line"


def offer_of(path: Path, **said: Any) -> Offer:
    data = read_gis_file(path)  # any other file comes as it is
    if len(data) > MAX_FILE_BYTES:
        raise SkycountError(f"{path}: a file to import may be at most {MAX_FILE_BYTES >> 20} MiB")
    return Offer(tidy_name(path.name), data, **said)


def bring_in(settings: Settings, kind: str, offer: Offer, survey: str | None, yes: bool, as_json: bool) -> None:
    """With nobody at the terminal to ask, only `yes` makes it more than a preview."""
    of_survey = survey or (kind in IMPORT_KINDS and IMPORT_KINDS[kind].of_survey)
    with (existing_station if of_survey else open_station)(settings) as station:
        if of_survey:
            with station.read() as session:
                chosen = named_or_latest(session, survey)
            terminal.note(f"Survey: {chosen.name}")
            offer = replace(offer, survey_id=chosen.id)
        outcome = run_import(station, IMPORT_KINDS, kind, offer, OPERATOR if yes else None)
        for line in outcome.summary:
            (terminal.note if as_json else terminal.say)(line)
        for line in outcome.warnings:
            terminal.warn(line)
        if outcome.changes and not yes and not as_json and sys.stdin.isatty() and typer.confirm("Import it?"):
            outcome = run_import(station, IMPORT_KINDS, kind, offer, OPERATOR)
        if outcome.import_id and offer.survey_id:
            associate_due(station, offer.survey_id)
    if as_json:
        terminal.print_json(outcome.model_dump())
    elif outcome.import_id:
        terminal.say(f"Imported. To take it back: skycount import --undo {outcome.import_id}", "bold")
    else:
        terminal.say("Nothing was imported; --yes does it." if outcome.changes else "There is nothing to do.", "bold")


def take_back(settings: Settings, import_id: str, as_json: bool) -> None:
    with existing_station(settings) as station:
        undone = undo_import(station, IMPORT_KINDS, tidy_name(import_id))
        if undone.survey_id:
            associate_due(station, undone.survey_id)
    if as_json:
        terminal.print_json(undone.model_dump(mode="json"))
    else:
        terminal.say(f"Took back the import of {undone.name}.")


def show_imports(settings: Settings, as_json: bool) -> None:
    with existing_station(settings) as station, station.read() as session:
        views = list(map(ImportView.model_validate, imports_in_force(session)))
    if as_json:
        terminal.print_json([one.model_dump(mode="json") for one in views])
    elif views:
        rows = [(one.id, one.name, one.kind, f"{one.created_at:%Y-%m-%d}", one.summary[0]) for one in views]
        terminal.print_table(["Id", "File", "Kind", "Imported", "Holds"], rows)
    else:
        terminal.say("Nothing has been imported.")


def show_comparison(settings: Settings, survey: str | None, import_id: str | None, as_json: bool) -> None:
    from skycount.display.comparison import print_comparison
    from skycount_ground.estimates.comparison.service import compare

    with existing_station(settings) as station:
        with station.read() as session:
            survey_id = named_or_latest(session, survey).id
        associate_due(station, survey_id)
        comparison = compare(station, survey_id, import_id and tidy_name(import_id))
    if as_json:
        terminal.print_json(comparison.model_dump(mode="json"))
    else:
        print_comparison(comparison)
