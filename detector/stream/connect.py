"""How each Kafka client reaches the cluster: addresses, TLS and SASL."""

import asyncio
import base64
import json
import logging.handlers
import re
import ssl
import time
import urllib.parse
import urllib.request
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import aiokafka.abc
import aiokafka.errors
import kafka.errors
import kafka.net.sasl.oauth

from detector.errors import UserError
from detector.stream.settings import Kafka, Sasl, Tls, read_secret

CONNECT_SECONDS = 10


class ClusterError(UserError):
    """The cluster cannot be reached, or refused a request. A running worker tries again."""


PASSING = (aiokafka.errors.KafkaError, ClusterError, OSError)
"""Errors after which a stage starts over from what is committed."""


def kafka_python_options(cluster: Kafka) -> dict[str, Any]:
    """Keyword arguments for a kafka-python producer, consumer or admin client."""
    tokens = _Tokens(cluster.sasl)
    return _options(cluster) | {
        "sasl_oauth_token_provider": tokens,
        "bootstrap_timeout_ms": CONNECT_SECONDS * 1000,
    }


def aiokafka_options(cluster: Kafka) -> dict[str, Any]:
    """Keyword arguments for an aiokafka producer or consumer."""
    return _options(cluster) | {"sasl_oauth_token_provider": _AsyncTokens(cluster.sasl)}


def consumer_options(cluster: Kafka) -> dict[str, Any]:
    """What every consumer of a worker shares. None commits or skips ahead by itself."""
    session_ms = int(cluster.session_seconds * 1000)
    return aiokafka_options(cluster) | {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
        "session_timeout_ms": session_ms,
        "heartbeat_interval_ms": min(session_ms // 5, 2000),
        "request_timeout_ms": session_ms + 10_000,
        "max_poll_interval_ms": 2**31 - 1,  # a stage that is held back keeps its partitions
        "consumer_timeout_ms": 5000,  # with the next, how often an idle client wakes
        "fetch_max_wait_ms": 1000,
        "fetch_max_bytes": 16 << 20,
        "metadata_max_age_ms": 10_000,
    }


@asynccontextmanager
async def running(client: Any) -> AsyncIterator[Any]:
    """Start an aiokafka client, and stop it without waiting long for a broker that is down."""
    try:
        await client.start()
        yield client
    finally:
        closing = asyncio.ensure_future(client.stop())
        closing.add_done_callback(lambda task: task.cancelled() or task.exception())
        # Not awaited directly: while a fetch is backing off, `stop` ends in a CancelledError of its own.
        await asyncio.wait([closing], timeout=3)
        if not closing.done() or closing.cancelled() or closing.exception():
            closing.cancel()
            connections = asyncio.ensure_future((getattr(client, "client", None) or client._client).close())
            await asyncio.wait([connections], timeout=1)


@contextmanager
def explained(cluster: Kafka) -> Iterator[None]:
    """Turn kafka-python's errors into messages for the user."""
    # Its error says only that it timed out. Why the connections failed is in its log.
    attempts, source = logging.handlers.BufferingHandler(1000), logging.getLogger("kafka.net.manager")
    source.addHandler(attempts)
    try:
        yield
    except kafka.errors.KafkaError as error:
        lines = [record.getMessage() for record in attempts.buffer]
        causes = [found[1] for line in lines if (found := re.search(r" failed: (.*) \(backoff", line))]
        cause = causes[0] if causes and "bootstrap" in str(error) else str(error)
        hint = "check that it is up, and the settings kafka.brokers, kafka.tls and kafka.sasl"
        if "Authorization" in type(error).__name__:
            hint = "`detector topics --print` lists the permissions needed"
        elif cluster.sasl.mechanism and re.search("disconnected|SaslAuthentication", cause):
            hint = "the broker may have refused the credentials or the mechanism in kafka.sasl"
        raise ClusterError(f"Kafka at {', '.join(cluster.addresses)}: {cause[:300]}; {hint}") from None
    finally:
        source.removeHandler(attempts)


def _options(cluster: Kafka) -> dict[str, Any]:
    tls, sasl = cluster.tls, cluster.sasl
    return {
        "bootstrap_servers": cluster.addresses,
        "client_id": "detector",
        "security_protocol": ("SASL_" if sasl.mechanism else "") + ("SSL" if tls.enabled else "PLAINTEXT"),
        "ssl_context": _ssl_context(tls) if tls.enabled else None,
        "sasl_mechanism": sasl.mechanism or "PLAIN",
        "sasl_plain_username": sasl.username,
        "sasl_plain_password": sasl.password,
    }


def _ssl_context(tls: Tls) -> ssl.SSLContext:
    files = tls.ca_file
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.cert_file:
            files = " with ".join(filter(None, (tls.cert_file, tls.key_file)))
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.key_password or "")
    except ssl.SSLError:
        raise UserError(f"kafka.tls: {files} is not PEM, or `key_password` is wrong") from None
    except OSError as error:
        raise UserError(f"kafka.tls: cannot read {files}: {error.strerror}") from None
    return context


class _Tokens(kafka.net.sasl.oauth.AbstractTokenProvider):  # type: ignore[misc]
    """A bearer token from a file that something else renews, or by OAuth's client credentials grant."""

    def __init__(self, sasl: Sasl) -> None:
        self._sasl, self._token, self._renew_at = sasl, "", 0.0

    def token(self) -> str:
        if self._sasl.token_file:
            return read_secret(self._sasl.token_file)
        if time.monotonic() >= self._renew_at:
            try:
                grant = self._request()
                self._token = grant["access_token"]
                self._renew_at = time.monotonic() + float(grant.get("expires_in", 60)) / 2
            except (OSError, ValueError, LookupError, TypeError) as error:
                raise ClusterError(f"kafka.sasl.token_url gave no token: {error}") from None
        return self._token

    def _request(self) -> Any:
        sasl = self._sasl
        form = {"grant_type": "client_credentials"} | ({"scope": sasl.scope} if sasl.scope else {})
        login = ":".join(urllib.parse.quote_plus(part or "") for part in (sasl.client_id, sasl.client_secret))
        request = urllib.request.Request(sasl.token_url or "", urllib.parse.urlencode(form).encode())
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
        with urllib.request.urlopen(request, timeout=10) as response:
            return json.load(response)


class _AsyncTokens(aiokafka.abc.AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, sasl: Sasl) -> None:
        self._tokens = _Tokens(sasl)

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._tokens.token)
        except UserError as error:
            # aiokafka retries a failed connection; any other error would end its background tasks.
            raise ConnectionError(str(error)) from None
