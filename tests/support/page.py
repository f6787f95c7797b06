"""The review page, served by the real command."""

import re
import signal
import threading
from contextlib import contextmanager

import httpx
from starlette.testclient import TestClient

from triage_audit.audit.labels import links
from triage_audit.review.app import create_app

OTHER = {"urgent": "normal", "normal": "urgent"}


class Site:
    def __init__(self, desk, server, url):
        self.desk, self.server, self.url, self._links = desk, server, url, {}

    def link(self, name):
        if name not in self._links:
            self._links[name] = self.url + "#" + self.desk("link", name).strip().partition("#")[2]
        return self._links[name]

    def client(self, name):
        headers = {"Authorization": "Bearer " + self.link(name).partition("#")[2]}
        return httpx.Client(
            base_url=self.url + "api/", headers=headers, trust_env=False, timeout=120
        )


@contextmanager
def serving(desk):
    with desk.spawn("review", "--port", 0) as server:
        try:
            yield Site(desk, server, re.search(r"http\S+", server.stdout.readline())[0])
        finally:
            server.send_signal(signal.SIGINT)
            threading.Thread(target=server.stdout.read, daemon=True).start()


def answer(client, item, label):
    return client.post("answer", json={"token": item["token"], "kind": "label", "label": label})


class Tab:
    """One person's browser tab on the page, served within this process."""

    def __init__(self, desk, name, secret=None):
        self.secret = secret or links.issue(desk.audit, name)
        headers = {"Authorization": f"Bearer {self.secret}"}
        self._client = TestClient(create_app(desk.audit), "http://page/api/", headers=headers)
        self._truth = desk.truth

    def get(self, view):
        return self._client.get(view)

    def text(self, view):
        """Without the time at which a report was made."""
        return re.sub(r"\d\d:\d\d</span></header>", "", self.get(view).text)

    def items(self, part="open", view="queue"):
        return self.get(view).json()[part]

    def truth(self, item):
        return self._truth[item["text"]]

    def send(self, item, kind="label", *, wrongly=False, **entry):
        """As the page does, with the revision that it has. A label is the truth by default."""
        if kind == "label":
            entry.setdefault("label", OTHER[self.truth(item)] if wrongly else self.truth(item))
        entry |= {"token": item["token"], "kind": kind, "revision": item.get("revision")}
        reply = self._client.post("answer", json=entry)
        if reply.is_success:
            item["revision"] = reply.json()["revision"]
        return reply

    def finish(self):
        while items := self.items():
            for item in items:
                assert self.send(item).is_success
