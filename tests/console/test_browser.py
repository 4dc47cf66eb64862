"""The pages in headless Chromium."""

import pytest

from benchmarks.daemon_rig import wait_for
from detector.console.report import Report
from detector.engine import Engine
from detector.events import frame
from tests.console.rig import ARABIC, PRAISE, chromium, console, copy, http

MARKUP = """"'></p></title></svg><img src=x id=injected><script>document.title='ran'</script>{{7*7}}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def tab(browser):
    """A page that fails the test if the browser reports anything, such as a style that its policy blocks."""
    opened, complaints = browser.new_page(), []
    opened.on(
        "console", lambda message: "favicon" in message.location["url"] or complaints.append(message.text)
    )
    yield opened
    opened.close()
    assert complaints == []


def write_report(path, events):
    engine, batch = Engine(), frame(events)
    with Report(MARKUP) as report:
        report.add(batch, engine.process(batch))
        report.add(None, engine.finish())
        path.write_text(report.html(), "utf-8")
    return path.as_uri()


def test_verdicts_quiet_a_case_raise_scores_move_precision_and_survive_a_rebuild(deployment, tab):
    def accused():
        return {post for one in deployment.alerts() for post in (one["event"], *one["related"]["events"])}

    def cases(url, state):
        return http.get(f"{url}/api/cases", params={"state": state}).json()

    def judge(url, words, button):
        tab.goto(url)
        tab.get_by_text(words).click()
        tab.get_by_role("button", name=button).click()
        assert tab.get_by_role("status").inner_text().startswith(button)

    def campaign(prefix, text, numbers, site):
        return [copy(n, text, prefix, site=site, target=f"{prefix}-hotel") for n in numbers]

    deployment.configure(topics={"scores": f"{deployment.settings.name}-scores"})
    worker = deployment.start()
    # The same campaigns on a site where nobody judges them show what would have happened.
    sites = [("wrong", PRAISE, "judged"), ("right", ARABIC, "judged")]
    sites += [("wrong-twin", PRAISE, "twin"), ("right-twin", ARABIC, "twin")]
    deployment.send(post for prefix, text, site in sites for post in campaign(prefix, text, range(4), site))
    with console(deployment) as url:
        wait_for(lambda: [case["posts"] for case in cases(url, "open")] == [4] * 4, "four cases")
        [rule] = {case["rules"][0] for case in cases(url, "open")}
        precision = f'detector_rule_precision_ratio{{rule="{rule}"}}'
        judge(f"{url}/?site=judged", ARABIC[:20], "Confirm")
        assert f"{precision} 1.0" in http.get(f"{url}/metrics").text
        judge(f"{url}/?site=judged", PRAISE[:20], "Dismiss")
        assert f"{precision} 0.5" in http.get(f"{url}/metrics").text
        wait_for(lambda: tab.reload() and tab.locator(".post mark").count() == 4, "the copies, marked")

        deployment.send(post for prefix, text, site in sites for post in campaign(prefix, text, [4], site))
        deployment.settle()
        assert {"wrong4", "wrong-twin4", "right4"} & accused() == {"wrong-twin4", "right4"}
        scores = {
            one["id"]: one["fake_review"] for one in deployment.alerts(deployment.settings.topics.scores)
        }
        assert scores["right4"] > scores["right-twin4"]
        assert worker.metric("detector_verdicts_total", rule=rule, verdict="dismiss") == 1

        deployment.send([{"type": "erase", "id": "e", "site": "judged", "author": "right-user3"}])
        wait_for(lambda: not http.get(f"{url}/api/cases?q=right-user3").json(), "the erasure")
        wait_for(lambda: cases(url, "confirmed")[0]["posts"] == 4, "the follow-up")
        before = [cases(url, state) for state in ("confirmed", "dismissed")]
    with console(deployment, DETECTOR_CONSOLE_DATABASE="rebuilt.db") as url:
        wait_for(lambda: [cases(url, state) for state in ("confirmed", "dismissed")] == before, "the rebuild")


def test_the_report_is_one_file_that_shows_a_case_at_a_time(tmp_path, tab):
    events = [copy(number, ARABIC, "a", site="one") for number in range(5)] + [copy(n) for n in range(5, 11)]
    events += [{"type": "delete", "id": "d", "ref": "r5"}, {"type": "erase", "id": "e", "author": "r-user10"}]
    address, loaded = write_report(tmp_path / "report.html", events), []
    tab.on("request", lambda request: loaded.append(request.url))
    tab.goto(address)
    assert tab.locator(".post:visible").count() == 0
    tab.locator(".cases").get_by_text(ARABIC[:20]).click()
    assert tab.locator(".post:visible mark").all_inner_texts() == [ARABIC] * 5
    assert tab.locator(".text:visible").first.evaluate("text => getComputedStyle(text).direction") == "rtl"
    assert tab.locator(".network:visible circle").count() == 5
    tab.get_by_role("link", name="All cases").click()
    tab.locator(".cases a", has_not_text=ARABIC[:20]).click()
    assert tab.locator(".post:visible strong").all_inner_texts() == [f"r-user{n}" for n in range(6, 10)]
    assert "r-user10" not in tab.content()
    assert loaded == [address]


def test_users_text_stays_text_and_fits_a_phone(tmp_path, tab):
    fields = dict.fromkeys(("site", "title", "target", "target_name", "author_name"), MARKUP)
    text = f"{PRAISE} {MARKUP} {'x' * 500}"
    events = [copy(number, text, MARKUP, url="javascript:alert(1)", **fields) for number in range(5)]
    address = write_report(tmp_path / "report.html", events)
    tab.set_viewport_size({"width": 390, "height": 800})
    for fragment in ("", "#case-1"):
        tab.goto(address + fragment)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    assert tab.locator("#injected, script, a[href^=javascript]").count() == 0
    assert tab.locator(".text:visible").first.inner_text() == text


@pytest.mark.parametrize("events", [[], [copy(0)], [copy(n, ts=None, author=None) for n in range(6)]])
def test_a_report_needs_no_cases_times_or_accounts(tmp_path, tab, events):
    tab.goto(write_report(tmp_path / "report.html", events))
    assert tab.locator(".overview dd").first.inner_text() == str(len(events))
