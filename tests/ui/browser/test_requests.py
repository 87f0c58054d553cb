"""What the server does with requests that the page would not send, or sends twice."""

import gzip
import json
from http.client import HTTPConnection


def send(server, body, kind="application/json"):
    reply = {"waiting": ""}
    while "waiting" in reply:
        connection = HTTPConnection("127.0.0.1", server.port)
        connection.request("POST", "/forager/ask", json.dumps(body), {"Content-Type": kind})
        response = connection.getresponse()
        text = response.read()
        reply = json.loads(
            gzip.decompress(text) if response.getheader("Content-Encoding") else text
        )
        connection.close()
    return reply


def test_a_request_that_is_sent_again_is_carried_out_once(server):
    opened = send(server, {"do": "open", "id": "1", "visit": "twice", "link": "seed=0"})
    step = {"do": "advance", "visit": "twice", "run": opened["parts"]["heading"]["run"]}
    replies = [send(server, step | {"id": name}) for name in "223"]
    assert [one["frames"][0]["monitors"]["Step"] for one in replies] == ["1", "1", "2"]
    assert send(server, step | {"id": "4", "visit": "another"}) == {"forgotten": True}


def test_what_is_not_in_the_format_is_refused(server):
    for wrong in (
        [],
        {"do": "eval"},
        {"do": "use", "value": [1]},
        {"do": "open", "link": "x" * 4_000_000},
    ):
        assert "could not read" in send(server, wrong)["notice"]
    assert "could not read" in send(server, {"do": "open"}, "text/plain")["notice"]
