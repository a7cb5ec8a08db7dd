"""What `report` and `export` share: finding a survey on this machine, and writing it to a file."""

import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from skycount.display import terminal
from skycount_core.errors import SkycountError
from skycount_ground.base.settings import Settings
from skycount_ground.operations.opening import existing_station
from skycount_ground.publishing.exports.formats import FORMATS, Format, check_suffix, export_survey, file_name
from skycount_ground.publishing.own_files import check_replaceable
from skycount_ground.publishing.programme.export import write_programme_tables
from skycount_ground.surveys.service import named_or_latest


@contextmanager
def writing(out: Path | None, usual_name: str, form: Format) -> Iterator[tuple[Path, Path]]:
    """The path to write to, and the file that it becomes. One already there is replaced only by a whole one."""
    out = out or Path()
    out = out / usual_name if out.is_dir() else out
    if out.exists() and not out.is_file():
        raise SkycountError(f"{out}: not a plain file; name the file to write")
    is_table = form is FORMATS["csv"] and out.suffix.lower() == ".csv"
    if out.exists() and not is_table and out.suffix.lower() != Path(usual_name).suffix:
        raise SkycountError(f"{out}: that would overwrite a file of another kind; name a {form.suffix} file")
    check_suffix(form, out)
    check_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".skycount-", dir=out.parent) as folder:
        yield Path(folder) / "whole", out
        (_one_table(Path(folder) / "whole", out.name) if is_table else Path(folder) / "whole").replace(out)


def _one_table(tables: Path, name: str) -> Path:
    """The table of that name, or else the main one, taken out of the archive."""
    with zipfile.ZipFile(tables) as archive:
        table = next(one for one in (name.lower(), "counts.csv", "animals.csv") if one in archive.namelist())
        terminal.note(f"It holds the table {table.removesuffix('.csv')}. For all the tables, name a .zip file.")
        return Path(archive.extract(table, tables.parent))


def write_all_surveys(settings: Settings, form: Format, out: Path | None, blurred: bool, as_json: bool) -> None:
    if form is not FORMATS["csv"]:
        raise SkycountError("--all writes CSV tables; for another format, export each survey by itself")
    with existing_station(settings) as station, writing(out, "programme.csv.zip", form) as (scratch, out):
        write_programme_tables(station, scratch, blurred)
    if as_json:
        terminal.print_json({"file": out, "blurred": blurred})
    else:
        terminal.say(f"Wrote all surveys to {out}{', with positions blurred' * blurred}")


def write_survey(
    settings: Settings,
    name: str | None,
    form: Format,
    out: Path | None,
    exact: bool | None,
    as_json: bool,
    taxa: Sequence[str] = (),
) -> None:
    with existing_station(settings) as station:
        with station.read() as session:
            survey = named_or_latest(session, name)
        with writing(out, file_name(survey, form), form) as (scratch, out):
            source = export_survey(station, survey.id, form, scratch, exact, taxa)
    if form is FORMATS["dwca"]:
        for name in (str(one.species) for one in source.listed if not one.none_found):
            if name.casefold() not in source.scientific_names:
                terminal.warn(f'{name} is recorded as Animalia; give --taxon "{name}=Scientific name"')
    estimate = source.estimate
    if estimate.provisional:
        terminal.warn(f"the figures are provisional. {estimate.notes[0]}")
    if as_json:
        facts = {"file": out, "survey_id": survey.id, "blurred": source.blurred, "provisional": estimate.provisional}
        terminal.print_json(facts)
    else:
        terminal.say(f"Wrote the survey {survey.name} to {out}{', with positions blurred' * source.blurred}")
