from datetime import timedelta

import pytest
from sqlalchemy import update

from skycount_ground.base.accounts import passwords, service
from skycount_ground.base.accounts.tables import Account, Attempt, Token
from skycount_ground.base.store.base import now

PASSWORD = "marée basse à midi"


@pytest.fixture
def browser(client_as):
    def browser():
        made = client_as(None)
        made.headers["X-Requested-With"] = "console"
        return made

    return browser


@pytest.fixture
def invited(client):
    answer = client.post("/accounts", json={"name": "Ann", "role": "operator"}).json()
    return answer["account"]["id"], {"secret": answer["link"].rpartition("/")[2]}


@pytest.fixture
def ann(browser, invited):
    """Her browser, after she has followed her link and chosen a password."""
    ann = browser()
    ann.post("/session/link", json=invited[1]).raise_for_status()
    ann.put("/session/password", json={"new": PASSWORD}).raise_for_status()
    return ann


def sign_in(browser, password, name="ann"):
    return browser().post("/session", json={"name": name, "password": password})


def test_a_link_signs_in_once_and_is_no_api_token(browser, invited):
    _, link = invited
    assert browser().get("/surveys", headers={"Authorization": f"Bearer {link['secret']}"}).status_code == 401
    first, second = (browser().post("/session/link", json=link) for _ in range(2))

    assert (first.json()["account"]["name"], second.status_code) == ("Ann", 401)
    assert "HttpOnly" in first.headers["set-cookie"] and "SameSite=strict" in first.headers["set-cookie"]


def test_an_expired_link_is_refused(station, browser, invited):
    with station.write() as session:
        session.execute(update(Token).values(expires_at=now() - timedelta(seconds=1)))
    assert browser().post("/session/link", json=invited[1]).status_code == 401


def test_a_password_is_hashed_and_typed_on_any_keyboard(ann, browser, make):
    [account] = make.rows(Account, Account.name == "Ann")
    assert account.password_hash.startswith("$argon2id$")
    assert sign_in(browser, "mare\u0301e basse a\u0300 midi", " ANN ").status_code == 200
    assert sign_in(browser, "wrong").json() == sign_in(browser, "wrong", "nobody").json()


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(ann, browser):
    other = browser()
    other.post("/session", json={"name": "Ann", "password": PASSWORD})

    assert ann.put("/session/password", json={"new": "x" * 10}).status_code == 403
    assert ann.put("/session/password", json={"old": PASSWORD, "new": "short"}).status_code == 422
    assert ann.put("/session/password", json={"old": PASSWORD, "new": "x" * 10}).status_code == 204
    assert (ann.get("/surveys").status_code, other.get("/surveys").status_code) == (200, 401)


def test_wrong_passwords_are_rate_limited_for_a_while(ann, browser, station):
    assert {sign_in(browser, "wrong").status_code for _ in range(passwords.ATTEMPTS_PER_NAME)} == {401}
    refused = sign_in(browser, PASSWORD)
    assert refused.status_code == 429 and 0 < int(refused.headers["Retry-After"]) <= 300

    with station.write() as session:
        session.execute(update(Attempt).values(created_at=now() - passwords.ATTEMPT_MEMORY))
    assert sign_in(browser, PASSWORD).status_code == 200


def test_one_address_cannot_try_name_after_name(browser, monkeypatch):
    monkeypatch.setattr(passwords, "ATTEMPTS_PER_ADDRESS", 2)
    assert [sign_in(browser, "wrong", name).status_code for name in "abc"] == [401, 401, 429]


def test_the_cookie_does_not_serve_another_site(ann):
    assert ann.get("/surveys", headers={"Sec-Fetch-Site": "same-site"}).status_code == 401
    del ann.headers["X-Requested-With"]
    assert (ann.get("/surveys").status_code, ann.post("/surveys", json={"name": "x"}).status_code) == (200, 401)


def test_signing_out_ends_the_session_at_the_station(ann, browser):
    copied = browser()
    copied.cookies.update(ann.cookies)
    ann.delete("/session")
    assert copied.get("/session").json() == {"account": None}


def test_a_token_has_no_more_than_its_accounts_role_until_it_is_revoked(ann, invited, client, client_as):
    assert ann.post("/tokens", json={"name": "too much", "role": "admin"}).status_code == 403
    issued = ann.post("/tokens", json={"name": "script"}).json()
    script = client_as(None)
    script.headers["Authorization"] = f"Bearer {issued['token']}"
    assert script.get("/session").json()["account"]["role"] == "operator"

    client.patch(f"/accounts/{invited[0]}", json={"role": "viewer"})
    assert script.get("/session").json()["account"]["role"] == "viewer"
    assert [token["name"] for token in ann.get("/tokens").json()["items"]] == ["script"]
    assert client_as("operator").delete(f"/tokens/{issued['id']}").status_code == 404
    assert ann.delete(f"/tokens/{issued['id']}").status_code == 204
    assert script.get("/surveys").status_code == 401


def test_a_disabled_account_is_shut_out_but_never_the_last_admin(ann, invited, client, browser):
    client.patch(f"/accounts/{invited[0]}", json={"disabled": True})
    assert (ann.get("/surveys").status_code, sign_in(browser, PASSWORD).status_code) == (401, 401)

    own = f"/accounts/{client.get('/session').json()['account']['id']}"
    assert {client.patch(own, json=body).status_code for body in ({"disabled": True}, {"role": "viewer"})} == {409}
    assert client.post("/accounts", json={"name": "ANN", "role": "viewer"}).status_code == 409


def test_a_station_lets_its_admin_in_until_there_is_a_password(station):
    with station.write() as session:
        first = service.admin_without_password(session)
        assert (first.name, service.admin_without_password(session)) == ("admin", first)
        first.password_hash = passwords.hash_password(PASSWORD)
        assert service.admin_without_password(session) is None
