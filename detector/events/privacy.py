"""Addresses, devices and emails become keyed hashes, wherever in a record they stand."""

import hashlib
import re
import socket
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from detector.events import limits
from detector.events.rejects import Refusal
from detector.events.values import is_blank

PRIVATE_FIELDS = ("ip", "device", "email")

# Stand-ins for "not known". Hashed, they would link every account that has one.
_UNKNOWN = {"unknown", "0", "0.0.0.0", "::", "127.0.0.1", "::1", "00000000-0000-0000-0000-000000000000"}
_UNKNOWN_EMAIL = re.compile(
    r"(no[-_.]?(reply|e?mail|ne|body)|do[-_.]?not[-_.]?reply|anon(ymous|ymized)?|guest|unknown|null|n/?a"
    r"|deleted|removed|redacted)@.*|(test|e?mail|example)@(test|e?mail|example)\.\w+"
)
# Kinds of device, which many strangers share: platforms, models and user agents.
_KIND_OF_DEVICE = re.compile(
    r"((web|app|ios|android|mobile|desktop|tablet|browser|other|pc|mac|os|windows|linux|chrome|firefox|safari"
    r"|apple|iphone|ipad|google|pixel|samsung|galaxy|pro|max|plus|mini|ultra)( [as]?\d\d?(\.\d+)*)?[ _/-]?)+"
    r"|mozilla/.*|(iphone|ipad)\d+,\d+|sm-[a-z]\d{3}[a-z]?"
)
_STAND_INS = {"email": _UNKNOWN_EMAIL, "device": _KIND_OF_DEVICE}
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+|([\d.]+)/32|(.+)/128")
_NAMES = {
    "ip": re.compile(r"(^|_)(ip(v[46])?s?(_?addr(ess(es)?)?)?|remote_?addr(ess)?|forwarded_for)$"),
    "email": re.compile(r"(^|_)(e_?)?mails?(_?addr(ess(es)?)?)?$"),
    "device": re.compile(r"(^|_)(devices?(_?(id|uuid|token|hash)s?)?|fingerprint|idfa|imei|udid)$"),
}
_EMAIL = re.compile(r"[^@\s/]+@[^@\s/]+\.\w+")


class Hasher:
    """With no key, values are normalised but stay readable: for events on their way to an input topic."""

    def __init__(self, key: bytes | None) -> None:
        self._keyed = None
        if key is not None:
            self._keyed = hashlib.blake2s(key=hashlib.blake2s(key).digest(), digest_size=16)

    def read(self, field: str, value: object) -> str | None:
        if not isinstance(value, str | int | float) or len(text := str(value)) > limits.ID_CHARS:
            raise Refusal("bad_value", f"must be text of at most {limits.ID_CHARS:,} characters")
        text = text.strip().lower()
        text = (_ip(text) or text) if field == "ip" else _email(text) if field == "email" else text
        if text in _UNKNOWN or is_blank(text) or (field in _STAND_INS and _STAND_INS[field].fullmatch(text)):
            return None
        if self._keyed is None:
            return text
        digest = self._keyed.copy()
        digest.update(f"{field}:{text}".encode())
        return digest.hexdigest()

    def scrub(self, value: Any, own: Collection[str], field: str | None = None, depth: int = 1) -> Any:
        """Hash what is private in a platform's extra fields, by name, by shape, or as one of `own`."""
        if isinstance(value, str):
            for secret in own:
                if secret in value and secret != value:
                    value = value.replace(secret, "<hidden>")
            field = field or _shape(value) or ("device" if value in own else None)
            return self.read(field, value[: limits.ID_CHARS]) if field else value
        if not isinstance(value, (dict, list, tuple)):
            is_private = type(value) is int and (field or (own and str(value) in own))
            return self.read(field or "device", value) if is_private else value
        if depth > limits.NESTING:
            raise Refusal("too_deep", f"nested more than {limits.NESTING} levels deep")
        if not isinstance(value, dict):
            return [self.scrub(item, own, field, depth + 1) for item in value]
        return {
            self.scrub(name, own): self.scrub(item, own, _named(str(name)[-64:]) or field, depth + 1)
            for name, item in value.items()
        }


@lru_cache(maxsize=4096)
def _named(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower()
    return next((field for field, pattern in _NAMES.items() if pattern.search(words)), None)


def _shape(text: str) -> str | None:
    if len(text) > 254:
        return None
    if "@" in text:
        return "email" if _EMAIL.fullmatch(text.strip()) else None
    if "." not in text and ":" not in text:
        return None
    return "ip" if (text.count(".") == 3 or text.count(":") > 1) and _ip(text.strip()) else None


def _ip(text: str) -> str | None:
    if (":" in text or "/" in text) and (found := _WITH_PORT.fullmatch(text)):
        text = found[found.lastindex or 0]
    family = socket.AF_INET6 if ":" in text else socket.AF_INET
    try:
        return socket.inet_ntop(family, socket.inet_pton(family, text)).removeprefix("::ffff:")
    except OSError, ValueError:
        return None  # perhaps the platform's own hash, which links accounts just as well


def _email(text: str) -> str:
    name, at, domain = text.rpartition("@")
    name = name.partition("+")[0] or name
    if domain in ("gmail.com", "googlemail.com"):
        name, domain = name.replace(".", ""), "gmail.com"
    return name + at + domain
