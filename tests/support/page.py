"""The review page, served by the real command."""

import re
import signal
import threading
from contextlib import contextmanager

import httpx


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
