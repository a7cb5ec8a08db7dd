import json

from typer.testing import CliRunner

from skycount.main import build_app
from skycount_ground.base.accounts.roles import identify
from skycount_ground.base.accounts.service import find_token
from skycount_ground.base.settings import Settings
from skycount_ground.operations.opening import open_station


def test_the_commands_let_people_and_scripts_in_and_shut_scripts_out(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(build_app(arguments[0]), [*arguments, "--data-dir", str(tmp_path)])

    admin, reader = run("token").stdout.strip(), run("token", "Ann", "--role", "viewer").stdout.strip()
    url, _, secret = (
        run("account", "ann", "--role", "operator", "--url", "https://reef/").stdout.strip().rpartition("/")
    )

    assert url == "https://reef/#/welcome"
    assert [(one["name"], one["role"]) for one in json.loads(run("account", "--json").stdout)] == [
        ("admin", "admin"),
        ("Ann", "operator"),
    ]
    assert "cannot have a higher" in str(run("token", "ann", "--role", "admin").exception)
    with open_station(Settings(data_dir=tmp_path)) as station, station.read() as session:
        assert find_token(session, secret)[1].name == "Ann"
        assert [identify(station, token).role.value for token in (admin, reader)] == ["admin", "viewer"]
        run("token", "ann", "--revoke")
        assert identify(station, reader) is None
