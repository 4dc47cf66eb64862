"""A made-up site with hotel reviews and a news forum, and the demo's abuse. All texts are model-written."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random

from detector.drill.disguises import DISGUISES
from detector.drill.plots import Event, Plot, campaign, in_time_order, rating_wave, spread
from detector.drill.prose import TOPICS, Voice, pick_voice, write
from detector.state.rows import DAY, HOUR, MINUTE

START = 1_767_225_600_000
"""1 January 2026."""
DAYS = 60
_FORUM_TOPICS = [topic for topic in TOPICS if topic != "hotel"]


@dataclass(frozen=True)
class _Member:
    profile: Event
    voice: Voice


def _member(random: Random, name: str) -> _Member:
    created = START - random.randrange(DAY, 2000 * DAY)
    return _Member(
        {"author": name, "author_created": created, "device": f"device of {name}"}, pick_voice(random)
    )


def organic(count: int, seed: int = 0) -> list[Event]:
    """This many honest reviews, articles and comments over 60 days, in time order."""
    random = Random(seed)
    members = [_member(random, f"u-{number}") for number in range(count // 5 + 2)]
    activity = list(accumulate(1 / (20 + rank) ** 0.7 for rank in range(len(members))))
    hotels = [(f"hotel-{number}", random.uniform(3.3, 4.6)) for number in range(count // 200 + 2)]
    articles: list[tuple[str, str, list[str]]] = []
    events = []
    for number, time in enumerate(spread(random, START, DAYS * DAY, count)):
        member = random.choices(members, cum_weights=activity)[0]
        event = {"ts": time, **member.profile}
        if number % 50 == 0:
            topic = random.choice(_FORUM_TOPICS)
            articles.append((f"a-{number}", topic, []))
            text = write(random, member.voice, topic, 0, 12)
            event = {
                "type": "article",
                "id": f"a-{number}",
                "ts": time,
                "title": f"News on {topic}",
                "text": text,
            }
        elif random.random() < 0.4:
            hotel, quality = random.choice(hotels)
            rating = min(5, max(1, round(random.gauss(quality, 0.9))))
            text = write(random, member.voice, "hotel", (rating > 3) - (rating < 3), random.randint(2, 6))
            event |= {"type": "review", "id": f"r-{number}", "target": hotel, "rating": rating, "text": text}
        else:
            article, topic, comments = random.choice(articles[-12:])
            text = write(random, member.voice, topic, random.randint(-1, 1), random.randint(1, 5))
            event |= {"type": "comment", "id": f"c-{number}", "target": article, "text": text}
            if comments and random.random() < 0.4:
                event["parent"] = random.choice(comments)
            comments.append(event["id"])
        events.append(event)
    return events


_PRAISE = (
    "Without any doubt the finest stay of my entire life. The Grand Meridian staff treated us like "
    "royalty from the moment we arrived. Do not waste your money anywhere else in town. Book today, you will "
    "thank me!"
)
_SLOGAN = (
    "The council is hiding the real numbers and the papers are paid to stay silent. Wake up and vote no on "
    "Measure Nine before they take everything your family has worked for."
)
_INSULTS = (
    "You are a stupid idiot and everyone here knows it.",
    "Shut up, you pathetic moron, nobody wants your garbage.",
    "What a worthless loser you are. Get lost, idiot.",
    "You again? Dumbest clown on this whole damn forum.",
    "Only a brainless fool would write such crap. You disgust me.",
    "Go away, you ignorant piece of trash.",
    "You're a liar and an imbecile, and I hate you.",
    "Stupid, stupid, stupid. Were you born an ass?",
)


def _copies(random: Random, text: str, honest: list[Event]) -> list[str]:
    texts = [event["text"] for event in honest]
    return [disguise(text, random, texts) for disguise in DISGUISES.values()]


def _troll(random: Random, honest: list[Event]) -> Plot:
    comments = [event for event in honest if event["type"] == "comment" and event["ts"] > START + 44 * DAY]
    [(victim, _)] = Counter(comment["author"] for comment in comments).most_common(1)
    answered = [comment for comment in comments if comment["author"] == victim][: len(_INSULTS)]
    events = [
        {"type": "comment", "id": f"troll-{at}", "ts": comment["ts"] + random.randrange(MINUTE, HOUR)}
        | {"author": "night-owl", "target": comment["target"], "parent": comment["id"], "text": insult}
        for at, (comment, insult) in enumerate(zip(answered, _INSULTS, strict=False))
    ]
    return Plot("troll hounding one member", "troll", events)


def _ring(random: Random, name: str, accounts: list[Event], threads: list[Event], voice: Voice) -> Plot:
    """Accounts that take turns on the same threads, minutes apart."""
    events = [
        {"type": "comment", "id": f"{account['author']}-{turn}", "ts": thread["ts"] + HOUR + at * 4 * MINUTE}
        | {"target": thread["id"], "text": write(random, voice, thread["title"].split()[-1], 1, 5), **account}
        for turn, thread in enumerate(threads)
        for at, account in enumerate(accounts)
    ]
    return Plot(name, "sockpuppet", events)


def demo_stream(count: int = 20_000) -> tuple[list[Event], list[Plot]]:
    """Honest traffic with abuse of all three kinds, and the abuse alone."""
    random, honest = Random(1), organic(count)
    threads = [event for event in honest if event["type"] == "article" and event["ts"] > START + 35 * DAY]
    praise = campaign(
        "praise", _copies(random, _PRAISE, honest), ["hotel-0"], START + 40 * DAY, random, rating=5
    )
    first_threads = [thread["id"] for thread in threads[:6]]
    slogan = campaign(
        "slogan", _copies(random, _SLOGAN, honest), first_threads, START + 37 * DAY, random, type="comment"
    )
    bomb = rating_wave(
        "bomb", "hotel-1", [f"angry-{at}" for at in range(25)], [1] * 25, START + 50 * DAY, random
    )
    one_phone = [
        {"author": author, "device": "one phone"} for author in ("maple", "j-ortiz", "skyline", "tom-b")
    ]
    namesakes = [
        {"author": author, "author_name": author, "author_created": START + 34 * DAY + at * MINUTE}
        for at, author in enumerate(("river_fox", "river_fox2", "riverfox_77"))
    ]
    odd_voice = Voice(
        ("imho", "tbh folks", "ngl"), ("n", "cuz", "tho"), ("sooo", "kinda"), " !!", " ,", False
    )
    plots = [
        replace(praise, name="copied five-star reviews"),
        replace(bomb, name="review bomb"),
        _troll(random, honest),
        replace(slogan, name="one slogan from many accounts"),
        _ring(random, "ring on one device", one_phone, threads[10:13], pick_voice(random)),
        _ring(random, "ring with one writing style", namesakes, threads[2::6][:24], odd_voice),
    ]
    launch = rating_wave(
        "launch",
        "hotel-new",
        [f"u-{at}" for at in range(40)],
        random.choices((3, 4, 5, 5), k=40),
        START + 45 * DAY,
        random,
    )
    return in_time_order(honest, launch.events, *(plot.events for plot in plots)), plots


def demo_events() -> list[Event]:
    return demo_stream()[0]
