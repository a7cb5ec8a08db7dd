import re
import shlex
from pathlib import Path

import pytest

from skycount.main import run
from skycount.simulator import demo_flight
from skycount.simulator.flight import Plan

ROOT = Path(__file__).resolve().parents[1]
README, MANUAL = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """The file and the anchor of each relative link."""
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in (README, ROOT / "CHANGELOG.md", *MANUAL)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert MANUAL and set(MANUAL) - {target for target, _ in links(README)} == set()


def test_the_tutorial_goes_from_a_card_to_a_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKYCOUNT_DATA_DIR", "station")
    monkeypatch.setattr(demo_flight, "DEMO_PLAN", Plan(lines=1, stills_per_line=4, seals=20))
    said = {}
    for command in re.findall(r"^skycount (?!serve)(.*)", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.MULTILINE):
        with pytest.raises(SystemExit) as stop:
            run(shlex.split(command))
        printed = capsys.readouterr()
        assert stop.value.code == 0, printed.err
        said[command.split()[0]] = printed.out
    true, counted = re.search(r"(\d+) seals", said["simulate"]), re.search(r"seal +(\d+)", said["count"])
    assert int(counted[1]) == pytest.approx(int(true[1]), abs=2)
    assert "SIM_0001.JPG" in said["inspect"] and "provisional" in said["count"] and "Rests on" in said["count"]
    assert "Sandbank in January" in Path("report.html").read_text(encoding="utf-8")
    assert "blurred" in said["report"] and "blurred" not in said["export"] and Path("sandbank.gpkg").exists()
