"""One project in Label Studio, through its SDK. A task holds an item's token and text, no more."""

import html
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from triage_audit.config import Config
from triage_audit.environment import LABEL_STUDIO_TOKEN
from triage_audit.errors import AuditError
from triage_audit.i18n import _

if TYPE_CHECKING:
    from label_studio_sdk import LabelStudio

TIMEOUT_SECONDS = 60
_AT_A_TIME = 250
_LONGEST_TITLE = 50


@dataclass(frozen=True)
class Annotation:
    choices: list[str]
    note: str | None
    is_skip: bool
    updated_at: datetime


@dataclass(frozen=True)
class Task:
    number: int
    token: str
    text: str
    annotations: list[Annotation]


@dataclass(frozen=True)
class Project:
    client: LabelStudio
    number: int
    control: str
    """The name of the Choices tag that offers the classes."""

    def tasks(self) -> list[Task]:
        found: Any = self.client.tasks.list(
            project=self.number,
            # Of the tasks and of their annotations.
            include="id,data,annotations,result,was_cancelled,updated_at,last_action",
            page_size=_AT_A_TIME,
            resolve_uri=False,
        )
        return [
            Task(
                task.id,
                str(task.data.get("item")),
                str(task.data.get("text")),
                [
                    self._annotation(it)
                    for it in task.annotations or []
                    if it.get("last_action") != "rejected"
                ],
            )
            for task in found
        ]

    def add(self, items: Sequence[tuple[str, str]]) -> None:
        """Append a task for each token and text. A second try could add them twice."""
        for start in range(0, len(items), _AT_A_TIME):
            part: Any = [{"item": it, "text": text} for it, text in items[start:][:_AT_A_TIME]]
            begun = self.client.projects.import_tasks(
                self.number, request=part, request_options={"max_retries": 0}
            )
            if begun.import_:  # editions other than Community import in the background
                self._await_import(begun.import_)

    def delete(self, task: Task) -> None:
        self.client.tasks.delete(str(task.number))

    def _await_import(self, number: int) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        imports = self.client.projects.imports
        while (status := imports.get(self.number, number).status) != "completed":
            if status == "failed" or time.monotonic() > deadline:
                raise AuditError(_("it did not finish importing the items"))
            time.sleep(0.5)

    def _annotation(self, raw: Mapping[str, Any]) -> Annotation:
        results = raw.get("result") if isinstance(raw.get("result"), list) else []

        def values(control: str, key: str) -> list[str]:
            found = []
            for result in results or []:
                match result:
                    case {"from_name": name, "value": dict(value)} if name == control:
                        given = value.get(key) or []
                        found += given if isinstance(given, list) else [given]
            return [str(it) for it in found]

        return Annotation(
            values(self.control, "choices"),
            "\n".join(values("note", "text")).strip() or None,
            bool(raw.get("was_cancelled")),
            datetime.fromisoformat(raw["updated_at"]),
        )


@contextmanager
def project(config: Config, url: str, number: int | None, code: str) -> Iterator[Project]:
    """The project with this number, or else the audit's own, which is made at first use."""
    try:
        import httpx
        from label_studio_sdk import LabelStudio
        from label_studio_sdk.core.api_error import ApiError
    except ImportError:
        install = "pip install '.[label-studio]'"
        raise AuditError(
            _("its SDK is missing. In triage-audit's folder, run: {command}", command=install)
        ) from None
    if not (token := os.environ.get(LABEL_STUDIO_TOKEN, "").strip()):
        raise AuditError(_("{name} is not set", name=LABEL_STUDIO_TOKEN))

    def check(response: httpx.Response) -> None:
        """Following a 302 would turn DELETE into GET, and the SDK reads a 502 page as JSON."""
        if response.status_code in (301, 302, 303) and response.request.method != "GET":
            raise AuditError(_("it redirects. Set review.label_studio.url to its final address"))
        if response.is_error and "token/refresh" in response.request.url.path:
            raise ApiError(status_code=response.status_code)

    try:
        with httpx.Client(
            timeout=TIMEOUT_SECONDS, follow_redirects=True, event_hooks={"response": [check]}
        ) as http:
            client = LabelStudio(  # type: ignore[no-untyped-call]
                base_url=url.rstrip("/"), api_key=token, timeout=TIMEOUT_SECONDS, httpx_client=http
            )
            found: Any = client.projects.get(number) if number else _own(client, config, code)
            yield Project(client, found.id, _control(found.label_config, config))
    except httpx.HTTPError:
        raise AuditError(_("it does not answer at review.label_studio.url")) from None
    except ApiError as error:  # its body may quote a task
        if error.status_code in (401, 403):
            cause = _("it refuses the token in {name}", name=LABEL_STUDIO_TOKEN)
        else:
            cause = _(
                "it answered {status}. Check url and project under [review.label_studio]",
                status=error.status_code,
            )
        raise AuditError(cause) from None


def _own(client: LabelStudio, config: Config, code: str) -> Any:
    """Found by a mark in its title or description, and kept in step with the config."""
    mark = f"triage-audit {code}"
    wanted: dict[str, Any] = {
        "label_config": _interface(config.classes.all),
        "expert_instruction": html.escape(config.review.guideline).replace("\n", "<br>"),
        "show_instruction": bool(config.review.guideline),
        "is_published": True,  # or editions other than Community hide it from reviewers
    }
    projects: Any = client.projects.list()
    if marked := [it for it in projects if mark in f"{it.title} {it.description}"]:
        own = min(marked, key=lambda it: int(it.id))
        is_current = (own.expert_instruction or "") == wanted["expert_instruction"]
        if (
            is_current
            and own.is_published is not False
            and _offers(fromstring(own.label_config), config)
        ):
            return own
        client.projects.update(own.id, **wanted)
        return client.projects.get(own.id)
    return client.projects.create(
        title=f"{config.name[: _LONGEST_TITLE - len(mark) - 1]} {mark}".strip(),
        description=mark,
        enable_empty_annotation=False,
        request_options={"max_retries": 0},
        **wanted,
    )


def _interface(classes: Sequence[str]) -> str:
    view = Element("View")
    SubElement(view, "Style").text = ".htx-text { white-space: pre-wrap; }"
    SubElement(view, "Text", name="text", value="$text")
    choices = SubElement(
        view, "Choices", name="label", toName="text", choice="single-radio", required="true"
    )
    for name in classes:
        SubElement(choices, "Choice", value=name)
    note = {"name": "note", "toName": "text", "maxSubmissions": "1", "editable": "true"}
    SubElement(view, "TextArea", note, placeholder=_("Note"))
    return tostring(view, encoding="unicode")


def _offers(view: Element, config: Config) -> str | None:
    """The name of the Choices tag that has every class."""
    for choices in view.iter("Choices"):
        values = (it.get("alias") or it.get("value") for it in choices.iter("Choice"))
        if set(config.classes.all) <= set(map(config.classes.class_of, values)):
            return choices.get("name")
    return None


def _control(interface: str | None, config: Config) -> str:
    """Refuse an interface that lacks a class, or would load an inquiry as markup or an address."""
    view = fromstring(interface or "<View/>")
    showing = {
        (tag.tag, tag.get("valueType", "text"))
        for tag in view.iter()
        if any("$text" in value for value in tag.attrib.values())
    }
    if showing == {("Text", "text")} and (control := _offers(view, config)):
        return control
    raise AuditError(
        _(
            "the project must show $text in a Text tag alone, and offer the choices {classes}",
            classes=", ".join(config.classes.all),
        )
    )
