"""The console's pages and its JSON."""

import asyncio
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from aiohttp import web
from msgspec import Meta
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from detector.console import access, listing, pages
from detector.console.charts import moment
from detector.console.database import DAY_MS, SEVERITIES, Database, Row, note, open_for_reading
from detector.console.dossier import gather
from detector.console.follower import Follower, now_ms
from detector.console.listing import Selection
from detector.console.verdicts import label_for, record_label, rule_records
from detector.errors import UserError
from detector.stream.client import send_records
from detector.stream.metrics import SCORES, ConsoleMetrics
from detector.stream.settings import Settings

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class CaseAddress(msgspec.Struct):
    id: str
    site: str = "default"
    page: Annotated[int, Meta(ge=1, le=100_000)] = 1


class Verdict(msgspec.Struct):
    verdict: Literal["confirm", "dismiss"]


class Period(msgspec.Struct):
    since: Annotated[int, Meta(ge=0, le=2**62)] | None = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 20


class Site:
    def __init__(self, settings: Settings, follower: Follower) -> None:
        self._settings, self._follower = settings, follower
        self._metrics = ConsoleMetrics()

    def application(self) -> web.Application:
        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            if request.path != "/healthz":
                access.admit(request, self._settings.console)
            return await handler(request)

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(access.HEADERS)

        app = web.Application(middlewares=[guard], client_max_size=16_384)
        app.on_response_prepare.append(add_headers)
        app.router.add_post("/case", self.give_verdict)
        for path, handler in {
            "/": self.case_list,
            "/case": self.case_page,
            "/api/cases": self.cases_json,
            "/api/targets": self.targets_json,
            "/metrics": self.metrics,
            "/console.css": self.stylesheet,
            "/healthz": self.health,
        }.items():
            app.router.add_get(path, handler)
        return app

    async def case_list(self, request: web.Request) -> web.Response:
        chosen = _parse(request.query, Selection)

        def page(db: Database) -> web.Response:
            tallies, counts = listing.tallies(db), Counter[str]()
            for row in tallies:
                if chosen.kind in ("", row["kind"]) and chosen.site in ("", row["site"]):
                    counts[row["state"]] += row["cases"]
            return self._page(
                "list.html",
                chosen=chosen,
                cases=listing.list_cases(db, chosen),
                counts=counts,
                kinds=sorted({row["kind"] for row in tallies}),
                sites=sorted({row["site"] for row in tallies}),
                targets=listing.targets_under_attack(db, now_ms() - DAY_MS, 8, chosen.site),
                rules=rule_records(db),
            )

        return await self._read(page)

    async def case_page(self, request: web.Request) -> web.Response:
        address = _parse(request.query, CaseAddress)

        def page(db: Database) -> web.Response:
            dossier = gather(db, self._case(db, address), address.page)
            return self._page("case.html", dossier=dossier, token=note(db, "form_token"))

        return await self._read(page)

    async def give_verdict(self, request: web.Request) -> web.Response:
        try:
            form = await request.post()
        except ValueError, LookupError:
            raise web.HTTPBadRequest(text="That is not a form in UTF-8.") from None
        access.require_own_form(
            request, form.get("token"), await self._read(lambda db: note(db, "form_token"))
        )
        address, verdict = _parse(request.query, CaseAddress), _parse(form, Verdict).verdict
        moderator = access.admit(request, self._settings.console)
        label = await self._read(
            lambda db: label_for(db, self._case(db, address), verdict, moderator, now_ms())
        )
        if not self._follower.connected:
            return self._page(
                "problem.html", 503, problem="The verdict was not recorded. Give it again later."
            )
        try:
            event = label.event(uuid.uuid4().hex)
            await asyncio.to_thread(send_records, self._settings, self._settings.topics.events, [event])
        except UserError as error:
            problem = f"Kafka did not take the verdict. Go back and give it again. ({error})"
            return self._page("problem.html", 503, problem=problem)
        # The log brings it too, a moment later; the page should not have to wait for that.
        await self._follower.write(record_label, label)
        raise web.HTTPSeeOther(listing.case_path(label.site, label.id))

    async def cases_json(self, request: web.Request) -> web.Response:
        chosen = _parse(request.query, Selection)
        return _json(
            await self._read(lambda db: [_described(case) for case in listing.list_cases(db, chosen)])
        )

    async def targets_json(self, request: web.Request) -> web.Response:
        period = _parse(request.query, Period)
        since = now_ms() - DAY_MS if period.since is None else period.since
        return _json(await self._read(lambda db: listing.targets_under_attack(db, since, period.limit)))

    async def metrics(self, _: web.Request) -> web.Response:
        tallies, records = await self._read(lambda db: (listing.tallies(db), rule_records(db)))
        metrics = self._metrics
        for gauge in (metrics.open_cases, metrics.case_verdicts, metrics.precision):
            gauge.clear()
        for kind in SCORES:
            for severity in SEVERITIES:
                metrics.open_cases.labels(kind, severity)
        for row in tallies:
            if row["state"] == "open":
                metrics.open_cases.labels(row["kind"], SEVERITIES[row["severity"]]).inc(row["cases"])
        for record in records:
            metrics.case_verdicts.labels(record.rule, "confirm").set(record.confirmed)
            metrics.case_verdicts.labels(record.rule, "dismiss").set(record.dismissed)
            metrics.precision.labels(record.rule).set(record.precision)
        metrics.connected.set(self._follower.connected)
        metrics.lag.set(self._follower.lag)
        body = generate_latest(metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def stylesheet(self, _: web.Request) -> web.Response:
        return web.Response(text=pages.stylesheet(), content_type="text/css")

    async def health(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _read[T](self, query: Callable[[Database], T]) -> T:
        def run() -> T:
            with closing(open_for_reading(Path(self._settings.console.database))) as db:
                return query(db)

        return await asyncio.to_thread(run)

    def _case(self, db: Database, address: CaseAddress) -> Row:
        if case := listing.find_case(db, address.site, address.id):
            return case
        days = self._settings.console.days
        problem = f"There is no such case. A case is kept for {days:g} days after its last alert."
        raise web.HTTPNotFound(
            text=self._page("problem.html", problem=problem).text, content_type="text/html"
        )

    def _page(self, template: str, status: int = 200, **values: object) -> web.Response:
        text = pages.render(template, connected=self._follower.connected, lag=self._follower.lag, **values)
        return web.Response(text=text, status=status, content_type="text/html")


def _parse[T](fields: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise web.HTTPBadRequest(text=ascii(str(error))[1:-1]) from None


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")


def _described(summary: listing.Summary) -> dict[str, object]:
    case = summary.case
    copied = ("site", "kind", "state", "score", "posts", "accounts", "alerts")
    return {"case": case["name"], **{name: case[name] for name in copied}} | {
        "severity": summary.severity,
        "reason": summary.headline,
        "excerpt": summary.excerpt,
        "target": summary.target,
        "rules": summary.rules,
        "last_alert": moment(case["seen"]),
        "path": listing.case_path(case["site"], case["name"]),
    }
