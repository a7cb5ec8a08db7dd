"""Every route, with the least role that it takes. A new route fails here until it is listed."""

import re

import pytest

from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.rest.fields import PREFIX

OPEN = "health readiness get_session sign_in sign_in_by_link"
LEAST_ROLES = {
    Role.VIEWER: """get_publication list_animal_decisions
        metrics sign_out set_password list_tokens create_token revoke_token follow_events list_surveys
        get_survey get_counts list_animals get_animal get_animal_crop get_sighting_crop get_map list_reviews
        get_class_counts get_animal_class
        list_decisions get_agreement list_flights get_flight list_frames get_frame list_windows get_window list_models
        get_verification get_area get_effort get_estimate get_density get_change get_trend get_reviews_needed get_report
        get_export list_breaks list_equipment
        list_sites get_site_area get_field_record list_imports get_programme
        get_programme_report get_programme_export get_comparison""",
    Role.OPERATOR: """get_plan get_missions get_original_part put_publication list_possible_merges
        create_survey change_survey review_many review_animal add_missed_animal merge_animals split_animal
        undo_decision get_queue_sizes hold_tasks draw_reviews list_drawn record_looks undo_looks list_marks get_overview
        get_frame_picture get_window_picture request_whole_frame change_flight list_devices enrol_device assign_device
        verify_again put_area delete_area get_coverage put_availability delete_availability finalise_survey put_terrain
        delete_terrain put_take_off list_uploads create_upload get_upload put_file count_upload delete_upload
        stop_upload rename_model get_model_file get_teaching list_teaching_frames get_original
        set_taught_species open_teaching_window mark_teaching_window get_teaching_picture choose_teaching_windows
        learn_from_marks join_frames undo_join
        create_site rename_site merge_site put_site_area delete_site_area share_area change_field_record create_import
        undo_import judge_point""",
    Role.ADMIN: """delete_survey reopen_survey revoke_device upload_model list_accounts create_account change_account
        create_sign_in_link list_webhooks create_webhook delete_webhook
        delete_site delete_model""",
}


@pytest.fixture
def database_url():
    return None


def test_every_route_needs_its_role(app, client_as, monkeypatch):
    monkeypatch.setattr(app.state, "stopping", True, raising=False)  # so that the event stream ends
    clients = {role: client_as(role and role.value) for role in (None, *Role)}
    least = {name: role for role, names in LEAST_ROLES.items() for name in names.split()}
    expected, found = {}, {}
    for path, methods in app.openapi()["paths"].items():
        for method, operation in methods.items():
            name, url = operation["operationId"], "http://testserver" + re.sub(r"\{\w+\}", "0", path)
            if name not in OPEN.split():
                statuses = [client.request(method, url).status_code for client in clients.values()]
                found[name] = [status if status in (401, 403) else "let in" for status in statuses]
                expected[name] = name in least and [
                    401,
                    *(403 if role.rank < least[name].rank else "let in" for role in Role),
                ]

    assert found == expected
    assert set(least) == set(found)


def test_only_the_console_and_the_reference_lie_outside_the_list(app):
    unlisted = set()

    def walk(routes):
        for route in routes:
            if inner := getattr(route, "original_router", None):
                walk(inner.routes)
            elif not getattr(route, "include_in_schema", False):
                unlisted.add(route.path)

    walk(app.routes)
    assert unlisted == {"/", "/static", f"{PREFIX}/docs", f"{PREFIX}/openapi.json"}
