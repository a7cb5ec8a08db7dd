import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sqlalchemy import delete, update

from skycount.client import read_webhook
from skycount_core.errors import SkycountError
from skycount_core.signatures import signature
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Animal, Sighting, Survey
from skycount_ground.publishing.webhooks.sending import Sender, check_url
from skycount_ground.publishing.webhooks.tables import Webhook
from skycount_ground.surveys.service import want_association


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.send_header("Location", self.server.url)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.status, server.url = [], 204, f"http://127.0.0.1:{server.server_port}/animals"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def frame(make):
    return make.frame(make.flight(make.survey()))


@pytest.fixture
def send(station, frame):
    sender = Sender(station)

    def send():
        with station.write() as session:
            want_association(session, frame.survey_id)
            session.execute(update(Webhook).values(due_at=now()))
        while sender.send_due():
            pass

    return send


def test_each_new_animal_of_a_chosen_species_is_told_once_signed_and_blurred(client, receiver, make, frame, send):
    make.animal(frame)
    created = client.post("/webhooks", json={"url": receiver.url, "species": ["Seal", "seel"]}).json()
    new = make.animal(frame)
    make.animal(frame, species="gull")
    make.animal(frame, score=0.2)
    send()
    send()

    [(headers, body)] = receiver.posts
    [animal] = read_webhook(created["secret"], headers, body)["animals"]
    assert (animal["id"], animal["lat"], created["unknown_species"]) == (new.id, 53.45, ["seel"])
    assert "secret" not in client.get("/webhooks").text
    with pytest.raises(SkycountError, match="not signed"):
        read_webhook(created["secret"], headers, body + b" ")
    old = {
        **headers,
        "webhook-timestamp": "9",
        "webhook-signature": signature(created["secret"], headers["webhook-id"], 9, body),
    }
    with pytest.raises(SkycountError, match="replay"):
        read_webhook(created["secret"], old, body)


def test_an_animal_that_is_joined_to_a_known_one_is_not_new(client, receiver, make, frame, send):
    client.post("/webhooks", json={"url": receiver.url})
    known = make.animal(frame)
    send()
    again = make.animal(make.frame(make.flight(make.rows(Survey)[0])))
    client.post("/animals/merge", json={"animal_ids": [again.id, known.id]}).raise_for_status()
    send()
    assert len(receiver.posts) == 1


def test_a_webhook_can_wait_for_a_person_and_give_exact_positions(client, receiver, make, frame, send):
    secret = client.post(
        "/webhooks", json={"url": receiver.url, "confirmed_only": True, "exact_positions": True}
    ).json()["secret"]
    animal = make.animal(frame)
    send()
    assert receiver.posts == []
    client.post(f"/animals/{animal.id}/reviews", json={"verdict": "confirm"})
    send()
    assert read_webhook(secret, *receiver.posts[0])["animals"][0]["lat"] == animal.lat


def test_a_message_is_sent_again_unchanged_until_it_is_taken(client, receiver, make, frame, send):
    client.post("/webhooks", json={"url": receiver.url})
    make.animal(frame)
    receiver.status = 307
    send()
    assert client.get("/webhooks").json()["items"][0]["error"] == "the receiver answered 307"

    make.animal(frame)
    receiver.status = 200
    send()
    first, again, second = ((headers["webhook-id"], body) for headers, body in receiver.posts)
    assert first == again and first[0] != second[0]
    assert client.get("/webhooks").json()["items"][0]["error"] is None


@pytest.mark.parametrize(
    "url", ["", "https://", "ftp://127.0.0.1/", "http://receiver.invalid/", "https://a:port/", "https://xn--/"]
)
def test_a_url_that_is_malformed_or_would_be_read_on_the_way_is_refused(url):
    with pytest.raises(SkycountError, match="url"):
        check_url(url)


def news(receiver):
    messages, receiver.posts = [json.loads(body) for _, body in receiver.posts], []
    return [(one["type"], [animal["id"] for animal in one["animals"]] + one["retracted_ids"]) for one in messages]


def test_a_rejected_animal_is_retracted_once_and_told_again_if_it_is_confirmed(client, receiver, make, frame, send):
    older = make.animal(frame)
    client.post("/webhooks", json={"url": receiver.url})
    animal = make.animal(frame, (900, 900, 975, 940))
    send()
    assert news(receiver) == [("animals.found", [animal.id])]
    for verdict, kind in (("reject", "animals.retracted"), ("confirm", "animals.found")):
        client.post(f"/animals/{animal.id}/reviews", json={"verdict": verdict}).raise_for_status()
        send()
        assert news(receiver) == [(kind, [animal.id])]
    client.post(f"/animals/{older.id}/reviews", json={"verdict": "reject"})
    send()
    assert news(receiver) == []


def test_a_double_is_retracted_when_it_is_joined_to_its_animal(client, receiver, make, frame, send, station):
    client.post("/webhooks", json={"url": receiver.url})
    kept, double = make.animal(frame), make.animal(frame)
    send()
    news(receiver)
    with station.write() as session:
        session.execute(update(Sighting).values(animal_id=kept.id))
        session.execute(delete(Animal).where(Animal.id == double.id))
    send()
    assert news(receiver) == [("animals.retracted", [double.id])]
