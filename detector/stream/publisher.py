"""The transactions of a partition's owner."""

import asyncio
from typing import Any, NamedTuple

import msgspec
from aiokafka.structs import OffsetAndMetadata

from detector.alerts.alert import encode, record_key
from detector.stream.dead_letters import Headers, skipped_letter
from detector.stream.log import Bundle, bundle_entries
from detector.stream.metrics import SCORES
from detector.stream.settings import Settings
from detector.stream.state import Applied
from detector.stream.status import Status


class Output(NamedTuple):
    topic: str
    value: bytes | None
    key: bytes | None
    headers: Headers | None = None


class Publisher:
    """A transaction that fails is left open: the next owner's producer aborts it as it starts."""

    def __init__(self, settings: Settings, producer: Any, place: Any) -> None:
        self._topics, self._group = settings.topics, settings.group("observe")
        self._producer, self._place, self._name = producer, place, settings.name

    def outputs(self, applied: Applied) -> list[Output]:
        topics, outcome = self._topics, applied.outcome
        outputs = [Output(topics.alerts, encode(alert), record_key(alert)) for alert in outcome.alerts]
        outputs += [Output(topics.shadow, encode(alert), record_key(alert)) for alert in outcome.shadow]
        for event, cause in applied.skipped:
            outputs.append(
                Output(topics.dead_letters, *skipped_letter(event, cause, self._place, self._name))
            )
        if topics.scores and outcome.scores.height:
            posts = outcome.scores.select("site", "type", "id", "ts", "author", "target", *SCORES)
            lines = posts.write_ndjson().encode().splitlines()
            keys = posts["site"] + "/" + posts["id"]
            outputs += [
                Output(topics.scores, line, key.encode()) for key, line in zip(keys, lines, strict=True)
            ]
        return outputs

    async def commit(self, outputs: list[Output], offset: int, status: Status) -> None:
        """Publish the outputs of the records before `offset`, and that offset, both or neither."""
        producer = self._producer
        await producer.begin_transaction()
        # aiokafka would commit even after a failed send, so each is awaited first.
        sent = [await producer.send(one.topic, one.value, one.key, headers=one.headers) for one in outputs]
        await asyncio.gather(*sent)
        committed = OffsetAndMetadata(offset, msgspec.json.encode(status).decode())
        await producer.send_offsets_to_transaction({self._place: committed}, self._group)
        await producer.commit_transaction()

    async def activate(self, bundle: Bundle) -> None:
        topic, partition = self._place
        await self._producer.begin_transaction()
        for value, headers in bundle_entries(bundle):
            await self._producer.send_and_wait(topic, value, partition=partition, headers=headers)
        await self._producer.commit_transaction()
