"""The daemon's settings: one YAML file, overridden by the environment."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field, inspect

from detector import yamlfile
from detector.errors import UserError
from detector.events.topics import InputTopic
from detector.state.limits import Limits

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
Seconds = Annotated[float, Meta(ge=0.1, le=86_400)]
Days = Annotated[float, Meta(ge=0.01, le=36_500)]
Partitions = Annotated[int, Meta(ge=1, le=1000)]
Role = Literal["describe", "observe"]
SECRETS = ("hash_key", "password", "key_password", "client_secret", "token")


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"  # some sections hold secrets


class Tls(Section):
    enabled: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    key_password: str | None = None

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        self.enabled |= bool(self.ca_file or self.cert_file)


class Sasl(Section):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = None
    username: str | None = None
    password: str | None = None
    token_file: str | None = None
    token_url: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scope: str | None = None


class Kafka(Section):
    brokers: str | list[str] = "127.0.0.1:9092"
    session_seconds: Annotated[float, Meta(ge=1, le=300)] = 30
    tls: Tls = field(default_factory=Tls)
    sasl: Sasl = field(default_factory=Sasl)

    @property
    def addresses(self) -> list[str]:
        listed = self.brokers if isinstance(self.brokers, str) else ",".join(self.brokers)
        return listed.replace(",", " ").split()

    def __post_init__(self) -> None:
        if not self.addresses or not all(re.fullmatch(r"[\w.:\[\]-]+:\d+", one) for one in self.addresses):
            raise ValueError("`brokers` takes one or more of host:port")


class Topics(Section):
    """An empty name stands for the deployment's name and the key, such as `detector-dead-letters`."""

    events: Name = ""
    alerts: Name = ""
    shadow: Name = ""
    log: Name = ""
    dead_letters: Name = ""
    scores: Name | None = None
    partitions: Partitions = 4
    replication: Annotated[int, Meta(ge=1, le=100)] | None = None
    dead_letter_days: Days = 3


class Log(Section):
    partitions: Partitions = 4
    days: Days = 7
    max_lag: Annotated[int, Meta(ge=1)] = 2000
    tick_seconds: Seconds = 3


class Snapshots(Section):
    url: str = "snapshots"
    every_seconds: Seconds = 300
    keep: Annotated[int, Meta(ge=2, le=1000)] = 3
    accept_gap: bool = False

    def __post_init__(self) -> None:
        if re.match(r"\w+://([^/]*|[^/]*:.*)@", self.url):
            raise ValueError("`url` may not hold credentials; give them in the environment")


class Http(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None


class Console(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535)] = 9320
    database: str = "console.db"
    days: Days = 30
    recent_posts: Annotated[int, Meta(ge=1)] = 1_000_000
    password: Annotated[str, Meta(min_length=16)] | None = None
    token: Annotated[str, Meta(min_length=16)] | None = None


class Settings(Section):
    name: Name = "detector"
    hash_key: Annotated[str, Meta(min_length=16)] | None = None
    role: Role | None = None
    rules: str | None = None
    model: str | None = None
    warm_before: str | None = None
    max_rejected_share: Annotated[float, Meta(gt=0, le=1)] = 0.75
    max_skipped_events: Annotated[int, Meta(ge=0)] = 10
    kafka: Kafka = field(default_factory=Kafka)
    topics: Topics = field(default_factory=Topics)
    inputs: list[InputTopic] = field(default_factory=list)
    log: Log = field(default_factory=Log)
    snapshots: Snapshots = field(default_factory=Snapshots)
    http: Http = field(default_factory=Http)
    console: Console = field(default_factory=Console)
    limits: Limits = field(default_factory=Limits)

    @property
    def warm_until(self) -> datetime | None:
        if self.warm_before is None:
            return None
        try:
            moment = datetime.fromisoformat(self.warm_before)
        except ValueError:
            raise UserError(
                f"warm_before is {self.warm_before!r}; write it like 2026-03-01T12:00:00Z"
            ) from None
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)

    @property
    def input_topics(self) -> dict[str, InputTopic]:
        """The events topic, in the product's own format unless it is listed, and the platform's topics."""
        return {one.topic: one for one in [InputTopic(topic=self.topics.events), *self.inputs]}

    def group(self, role: Role) -> str:
        return f"{self.name}-{role}"

    def require_hash_key(self) -> bytes:
        if self.hash_key is None:
            raise UserError(
                "no hash key: set DETECTOR_HASH_KEY to a secret of 16 characters or more, and keep it for "
                "the life of the deployment. `openssl rand -hex 32` makes one"
            )
        return self.hash_key.encode()


def load_settings(path: Path | None) -> Settings:
    """Relative paths in the file start at its folder; those in the environment, at the working folder."""
    settings = Settings()
    if path is not None:
        settings = yamlfile.load(path, Settings)
        _anchor_paths(settings, path.parent)
    settings = _with_environment(settings)
    for key in ("events", "alerts", "shadow", "log", "dead_letters"):
        if not getattr(settings.topics, key):
            setattr(settings.topics, key, f"{settings.name}-{key.replace('_', '-')}")
    _check(settings)
    return settings


def variables(
    kind: inspect.Type | None = None, place: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Every environment variable, with the keys that lead to its setting."""
    kind = kind or inspect.type_info(Settings)
    if isinstance(kind, inspect.StructType):
        for member in kind.fields:
            yield from variables(member.type, (*place, member.name))
    elif place != ("inputs",):
        yield "_".join(("detector", *place)).upper(), place


def _anchor_paths(settings: Settings, folder: Path) -> None:
    tls = settings.kafka.tls
    places: list[tuple[object, str]] = [(tls, "ca_file"), (tls, "cert_file"), (tls, "key_file")]
    places += [(settings, "rules"), (settings, "model"), (settings.snapshots, "url")]
    for one in settings.inputs:
        if one.mapping and (folder / one.mapping).is_file():  # otherwise, the name of a shipped one
            places.append((one, "mapping"))
        if one.registry:
            places += [(one.registry, key) for key in ("ca_file", "cert_file", "key_file")]
    places.append((settings.console, "database"))
    for section, key in [*places, (settings.kafka.sasl, "token_file")]:
        if (value := getattr(section, key)) and "://" not in value:
            setattr(section, key, str(folder / Path(value).expanduser()))


def _with_environment(settings: Settings) -> Settings:
    changes: dict[str, Any] = {}
    for name, place in variables():
        value = os.environ.get(name)
        if place[-1] in SECRETS and (file := os.environ.get(f"{name}_FILE")):
            value = read_secret(file)
        if value:
            section = changes
            for key in place[:-1]:
                section = section.setdefault(key, {})
            section[place[-1]] = value
    try:
        return _changed(settings, changes)  # type: ignore[no-any-return]
    except ValueError as error:
        raise UserError(f"in the environment: {error}") from None


def _changed(section: Any, changes: dict[str, Any], prefix: str = "DETECTOR") -> Any:
    kinds = {member.name: member.type for member in msgspec.structs.fields(section)}
    values = msgspec.structs.asdict(section)
    for key, value in changes.items():
        name = f"{prefix}_{key.upper()}"
        if isinstance(value, dict):
            values[key] = _changed(values[key], value, name)
            continue
        try:
            values[key] = msgspec.convert(value, kinds[key], strict=False)
        except msgspec.ValidationError as error:
            raise UserError(f"{name}: {error}") from None
    return type(section)(**values)


def read_secret(file: str) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot read {file}: {getattr(error, 'strerror', 'it is not UTF-8 text')}") from None


def _check(settings: Settings) -> None:
    """What can be judged only once the file and the environment are put together."""
    _ = settings.warm_until
    for name, place in variables():
        # Taken as it stands, it would be a secret that anyone can guess.
        if place[-1] in SECRETS and re.fullmatch(
            r"\$[{(].*[})]", attrgetter(".".join(place))(settings) or ""
        ):
            raise UserError(f"{name} is a variable or command, which is not expanded; give the secret itself")
    sasl, topics = settings.kafka.sasl, settings.topics
    if sasl.mechanism == "OAUTHBEARER":
        if not (sasl.token_file or (sasl.token_url and sasl.client_id and sasl.client_secret)):
            raise UserError("kafka.sasl needs `token_file`, or `token_url`, `client_id` and `client_secret`")
    elif sasl.mechanism and not (sasl.username and sasl.password):
        raise UserError(f"kafka.sasl: {sasl.mechanism} needs `username` and `password`")
    elif not sasl.mechanism and (sasl.username or sasl.password or sasl.token_file or sasl.token_url):
        raise UserError("kafka.sasl has credentials but no `mechanism`")
    names = [one.topic for one in settings.inputs if one.topic != topics.events]
    names += [
        topics.events,
        topics.alerts,
        topics.shadow,
        topics.log,
        topics.dead_letters,
        topics.scores or "",
    ]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"the topic {repeated[0]} is named twice in the settings; each job needs its own")
