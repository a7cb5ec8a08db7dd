from playwright.sync_api import expect

from tests.ground.geometry.test_joins import PLACES_PX, SHIFT_PX, two_frames


def test_an_operator_joins_two_frames_with_four_clicks_and_can_undo_it(make, console_of):
    survey, frames = two_frames(make)
    console = console_of("ann")
    console.open(survey.id, "review/breaks")
    page = console.page
    count, join = page.locator(".running-count strong"), page.get_by_role("button", name="Join", exact=True)
    expect(page.get_by_text("Up to 3 animals may be counted in both")).to_be_visible()
    expect(count).to_have_text("6")
    for place_px in PLACES_PX[:2]:
        expect(join).to_be_disabled()
        for frame, (x, y) in zip(frames, (place_px, place_px + SHIFT_PX), strict=True):
            picture = page.get_by_role("figure", name=frame.name).locator("img").first
            expect(picture).to_have_js_property("complete", True)
            box = picture.bounding_box()
            page.mouse.click(
                box["x"] + box["width"] * x / frame.width_px, box["y"] + box["height"] * y / frame.height_px
            )
    join.click()
    expect(count).to_have_text("3")
    page.get_by_role("button", name="Undo").click()
    expect(count).to_have_text("6")
    page.get_by_role("button", name="No animal is in both").click()
    expect(page.get_by_text("There are no breaks between frames.")).to_be_visible()
