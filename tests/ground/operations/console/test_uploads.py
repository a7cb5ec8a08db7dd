from playwright.sync_api import expect

from skycount_ground.base.store.tables import FrameRow
from skycount_ground.intake.uploads.corrections import Corrections
from skycount_ground.intake.uploads.holding import holding_of
from skycount_ground.intake.uploads.tables import Upload, UploadState
from tests.toy_shots import write_card


def test_an_upload_is_corrected_counted_to_its_end_and_removed(console_of, survey, station, make, tmp_path):
    write_card(tmp_path / "Morning", range(2))
    console = console_of("ann")
    page = console.page
    page.on("dialog", lambda asked: asked.accept())
    console.open(survey.id, "setup")

    def heights_m():
        return {frame.height_m for frame in make.rows(FrameRow, FrameRow.survey_id == survey.id)}

    page.get_by_text("Height and camera corrections").click()
    labels = page.locator(".corrections").inner_text()
    assert [field.title for field in Corrections.model_fields.values() if field.title not in labels] == []
    page.get_by_label("Height above the ground").fill("40")
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "Morning")
    expect(page.get_by_text("Counted 2 frames")).to_be_visible()
    assert heights_m() == {40}

    [upload] = make.rows(Upload, Upload.survey_id == survey.id)
    with station.write() as session:
        held = session.get(Upload, upload.id)
        held.state, held.frames = UploadState.STOPPED, 1
    page.reload()
    expect(page.get_by_text("Stopped after searching 1 of 2 frames")).to_be_visible()
    console.button("Correct").click()
    page.get_by_role("dialog").get_by_label("Height above the ground").fill("45")
    console.button("Count again").click()
    expect(page.get_by_text("Counted 2 frames")).to_be_visible()
    assert heights_m() == {45}

    console.button("Remove originals").click()
    expect(page.get_by_text("Originals: 2 files")).to_have_count(0)
    assert upload.id not in holding_of(station).ids()
