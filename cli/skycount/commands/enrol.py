from typing import Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir

app = typer.Typer()


@app.command()
def enrol(
    name: Annotated[str | None, typer.Argument(help="The aircraft's name. Without one, list the enrolled.")] = None,
    survey: Annotated[
        str | None, typer.Option(metavar="NAME", help="The only survey that it may send to; made if there is none.")
    ] = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST[:PORT]", help="Where the aircraft reaches the station.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Shut out the aircraft of this name or id.")] = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Let an aircraft in: print the one string that `fly --ground` takes."""
    from skycount.display import terminal
    from skycount_core.enrolment import is_loopback
    from skycount_core.errors import SkycountError
    from skycount_core.wire import clean_text
    from skycount_ground.base.settings import load_settings
    from skycount_ground.intake.enrolment import devices
    from skycount_ground.operations.opening import open_station
    from skycount_ground.surveys.service import create_survey, find_survey

    if revoke and not name:
        raise SkycountError("name the aircraft to revoke")
    with open_station(load_settings(data_dir=data_dir, database_url=database_url)) as station:
        if name and not revoke:
            survey_id = None
            if survey := clean_text(survey or "").strip():
                with station.write() as session:
                    survey_id = (find_survey(session, survey) or create_survey(session, survey)).id
            device, enrolment = devices.enrol(station, clean_text(name), survey_id, address)
            if as_json:
                terminal.print_json({"id": device.id, "survey_id": survey_id, "enrolment": enrolment.to_url()})
                return
            terminal.say(enrolment.to_url())
            if is_loopback(enrolment.host):
                terminal.note("Only this machine can use it. For an aircraft, first run `serve --link-host ADDRESS`.")
            return
        with station.write() as session:
            listed = devices.revoke_named(session, clean_text(name)) if name else devices.all_devices(session)
    columns = ["id", "name", "survey_id", "created_at", "revoked_at"]
    rows = [[getattr(device, column) for column in columns] for device in listed]
    if as_json:
        terminal.print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        days = [[*row[:3], *(time and time.date() for time in row[3:])] for row in rows]
        terminal.print_table(["Id", "Aircraft", "Survey", "Enrolled", "Revoked"], days, text_columns=len(columns))
