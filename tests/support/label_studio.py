"""A real Label Studio server, and a member who works in it through its HTTP API."""

import os
import secrets
import shutil
from contextlib import contextmanager

import httpx

from support import services
from support.processes import answers, background, eventually

_NO_TELEMETRY = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}


class Member:
    email = "member@example.com"

    def __init__(self, url, token):
        self.url, self.token, self.password = url, token, token
        self._http = httpx.Client(
            base_url=f"{url}/api/", headers={"Authorization": f"Token {token}"}, timeout=120
        )

    def call(self, method, path, body=None):
        response = self._http.request(method, path, json=body).raise_for_status()
        return response.json() if response.content else None

    def projects(self, words):
        found = self.call("GET", "projects/?page_size=100")["results"]
        return [project for project in found if words in project["description"]]

    def tasks(self, project):
        found = self.call("GET", f"tasks/?project={project}&fields=all&page_size=1000")["tasks"]
        return sorted(found, key=lambda task: task["id"])

    def annotate(self, task, *choices, note=None, skip=False):
        body = {"result": result(*choices, note=note), "was_cancelled": skip}
        return self.call("POST", f"tasks/{task['id']}/annotations/", body)["id"]

    def edit(self, annotation, *choices):
        self.call("PATCH", f"annotations/{annotation}/", {"result": result(*choices)})


def result(*choices, note=None):
    parts = [("label", "choices", {"choices": choices})] if choices else []
    parts += [("note", "textarea", {"text": [note]})] if note else []
    return [
        {"from_name": name, "to_name": "text", "type": kind, "value": value}
        for name, kind, value in parts
    ]


@contextmanager
def server(folder):
    """Label Studio pins its own dependencies, so it is installed apart from this project."""
    program = shutil.which(os.environ.get("TRIAGE_AUDIT_TEST_LABEL_STUDIO") or "label-studio")
    port, token = services.free_port(), secrets.token_hex(20)
    command = [
        *(services.need(program, "Label Studio"), "start", "--no-browser"),
        *("--internal-host", "127.0.0.1", "--port", str(port), "--data-dir", folder),
        *("--username", Member.email, "--password", token),
        *("--user-token", token, "--enable-legacy-api-token"),
    ]
    env = os.environ | _NO_TELEMETRY | {"LABEL_STUDIO_BASE_DATA_DIR": str(folder)}
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with background(command, log, env=env) as process:
        eventually(lambda: process.poll() is not None or answers(f"{url}/health"), "Label Studio")
        assert process.poll() is None, log.read_text()
        yield Member(url, token)
