"""Every key of `audit.toml`, with its type, range and default."""

import zoneinfo
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import quote

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from triage_audit.errors import suggest
from triage_audit.i18n import Language
from triage_audit.metrics.raters.agreement import SOUND_KAPPA
from triage_audit.metrics.sampling.allocation import Method
from triage_audit.metrics.sampling.strata import MIN_SAMPLE_SIZE
from triage_audit.names import class_key, find_value, value_key
from triage_audit.text.cleaning import Cleaner


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, int) else value


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _distinct(names: list[str]) -> list[str]:
    if len({value_key(name) for name in names}) < len(names):
        raise ValueError("two entries differ only in letter case or spacing, or not at all.")
    return names


def _zone_name(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except KeyError, ValueError, OSError:
        known = sorted(zoneinfo.available_timezones())
        if respelled := find_value(name, known):
            return respelled
        close = next((zone for zone in known if name.lower() in zone.lower()), "Asia/Seoul")
        raise ValueError(f"{name!r} is not a time zone. Use a name such as {close!r}.") from None
    return name


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("it should start with https:// or http://.")
    return url


Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[Text, Field(min_length=1)]
Names = Annotated[list[Name], BeforeValidator(_as_list), AfterValidator(_distinct)]
Zone = Annotated[str, AfterValidator(_zone_name)]
Url = Annotated[str, AfterValidator(_web_address)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)


class Columns(Section):
    id: Name
    time: Name
    text: Annotated[Names, Field(min_length=1)]
    verdict: Name
    score: Name | None = None
    confidence: Name | None = None
    model_version: Name | None = None
    reason: Name | None = None
    segments: Names = []
    signals: Annotated[Names, Field(max_length=20)] = []
    order: Name | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.score and self.confidence:
            raise ValueError("set score or confidence, not both.")
        hidden = (self.id, self.verdict, self.score, self.confidence, self.reason, *self.signals)
        if shown := [name for name in self.text if name in hidden]:
            raise ValueError(f"text must not include {shown[0]!r}: reviewers would see it.")
        return self

    @property
    def names(self) -> list[str]:
        optional = (self.score, self.confidence, self.model_version, self.reason, self.order)
        lists = (*self.segments, *self.signals)
        return [self.id, self.time, *self.text, self.verdict, *filter(None, optional), *lists]


class Source(Section):
    url: Name
    table: Name | None = None
    query: Name | None = None
    columns: Columns
    timezone: Zone | None = None
    date_order: Literal["day-first", "month-first", "year-first"] | None = None
    judged: Literal["once", "each-message"] = "once"
    score_range: tuple[float, float] = (0.0, 1.0)
    cap: Annotated[int, Field(ge=100, le=200_000)] = 10_000
    timeout_seconds: Annotated[float, Field(gt=0)] = 900

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.table and self.query:
            raise ValueError("set table or query, not both.")
        if self.score_range[0] >= self.score_range[1]:
            raise ValueError("score_range is [lowest, highest], such as [0, 100].")
        return self


class Classes(Section):
    all: Annotated[Names, Field(min_length=2, max_length=50)]
    costly: Annotated[Names, Field(min_length=1)]
    values: dict[str, Annotated[list[Text], BeforeValidator(_as_list)]] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.costly = [self._known(name, "costly") for name in self.costly]
        if len(self.costly) == len(self.all):
            raise ValueError("costly names every class, so nothing could be missed.")
        self.values = {self._known(name, "values"): raw for name, raw in self.values.items()}
        for name, spellings in self.values.items():
            if twice := [raw for raw in spellings if self.class_of(raw) != name]:
                raise ValueError(f"values maps {twice[0]!r} to two classes.")
        return self

    def _known(self, name: str, key: str) -> str:
        if found := find_value(name, self.all):
            return found
        raise ValueError(f"{key} names {name!r}, which is not in all. {suggest(name, self.all)}")

    @property
    def ordered(self) -> list[str]:
        """The classes, costly ones first."""
        return [*self.costly, *(name for name in self.all if name not in self.costly)]

    @property
    def costly_name(self) -> str:
        """Several costly classes are audited as one, such as P1/P2."""
        return "/".join(self.costly)

    @property
    def audited(self) -> list[str]:
        """The classes that the figures tell apart: the costly ones as one, then the others."""
        return [self.costly_name, *self.ordered[len(self.costly) :]]

    @property
    def as_audited(self) -> dict[str, str]:
        return dict.fromkeys(self.costly, self.costly_name)

    @property
    def spellings(self) -> list[str]:
        """Every name that the config knows a class by."""
        return [*self.all, *(raw for raws in self.values.values() for raw in raws)]

    def flags(self, verdict: str | None) -> bool:
        """Whether a source value stands for a costly class."""
        return self.class_of(verdict) in self.costly

    @cached_property
    def _by_key(self) -> dict[str, str]:
        mapped = {value_key(raw): name for name, raws in self.values.items() for raw in raws}
        return mapped | {value_key(name): name for name in self.all}

    def class_of(self, value: str | None) -> str | None:
        """The class that a source value or a typed label stands for."""
        known = self._by_key
        return known.get(value_key(value or "")) or known.get(class_key(value or ""))


class LabelStudio(Section):
    url: Url
    project: int | None = None
    reviewer: Name = "label-studio"


class Review(Section):
    sample_size: Annotated[int, Field(ge=MIN_SAMPLE_SIZE, le=10_000)] = 50
    sampling: Method = "risk"
    reviewers: Annotated[Names, Field(min_length=1)] = ["first"]
    leads: Annotated[Names, Field(min_length=1)] = ["lead"]
    overlap: Share = 0.2
    second_look: bool = True
    deadline_days: Annotated[float, Field(ge=0, le=365)] = 7
    guideline: str = ""
    url: Url | None = None
    label_studio: LabelStudio | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if studio := self.label_studio:
            if not (listed := find_value(studio.reviewer, self.reviewers)):
                raise ValueError(f"add {studio.reviewer!r} to reviewers, so that it gets items.")
            studio.reviewer = listed
        self.leads = [find_value(lead, self.reviewers) or lead for lead in self.leads]
        return self

    @property
    def with_links(self) -> list[str]:
        """Everyone who may have a link to the review page."""
        elsewhere = self.label_studio and self.label_studio.reviewer
        return [name for name in dict.fromkeys([*self.reviewers, *self.leads]) if name != elsewhere]


class Texts(Section):
    clean: bool = True
    mask: bool = True


class Llm(Section):
    url: Url
    model: Name
    requests_per_week: Annotated[int, Field(ge=1, le=20_000)] = 200
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 60
    options: dict[str, JsonValue] = {}


class Ranker(Section):
    embeddings: bool | Name = False
    llm: Llm | None = None


class Quality(Section):
    max_bad_share: Share = 0.05


class Alerts(Section):
    recall_floor: Annotated[float, Field(gt=0, lt=1)] | None = None
    min_kappa: Share = SOUND_KAPPA


class Costs(Section):
    miss: Annotated[float, Field(ge=0)]
    false_flag: Annotated[float, Field(ge=0)]
    unit: str = ""
    cheap_below: Annotated[float, Field(ge=0)] = 0


class Report(Section):
    ticket_url: Url | None = None
    tables: Path | None = None
    tables_with_text: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ticket_url and "{id}" not in self.ticket_url:
            raise ValueError("ticket_url needs {id} where the inquiry's id goes.")
        return self

    def link_to(self, id_: str) -> str | None:
        return self.ticket_url and self.ticket_url.replace("{id}", quote(id_, safe=""))


class Config(Section):
    name: str = ""
    timezone: Zone = "UTC"
    language: Language = "en"
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    store: Path | None = None
    keep_text_weeks: Annotated[int, Field(ge=1)] | None = None
    weekly_run_hour: Annotated[int, Field(ge=0, le=23)] = 6
    daily_watch: bool = True
    source: Source
    classes: Classes
    review: Review = Review()
    text: Texts = Texts()
    ranking: Ranker = Ranker()
    quality: Quality = Quality()
    alerts: Alerts = Alerts()
    costs: Costs | None = None
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ranking.llm and not self.review.guideline:
            raise ValueError(
                "ranking.llm needs review.guideline, which tells the model what to find."
            )
        return self

    @cached_property
    def cleaner(self) -> Cleaner:
        return Cleaner(self.classes.spellings, cleans=self.text.clean, masks=self.text.mask)

    @property
    def zone(self) -> zoneinfo.ZoneInfo:
        return zoneinfo.ZoneInfo(self.timezone)

    @property
    def source_zone(self) -> zoneinfo.ZoneInfo:
        """The zone of the source's timestamps that carry none."""
        return zoneinfo.ZoneInfo(self.source.timezone or self.timezone)
