"""Events for the benchmarks: from the corpora folder if one is given, else generated."""

import argparse
import gzip
import re
from itertools import accumulate
from pathlib import Path
from random import Random

import msgspec

from detector.drill.traffic import START, organic


def corpora_option(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--corpora", type=Path, help="a folder with NAME/events.jsonl.gz for each corpus")
    return parser


def corpus(corpora, name):
    with gzip.open(corpora / name / "events.jsonl.gz") as file:
        return msgspec.json.Decoder().decode_lines(file.read())


def workloads(corpora):
    """Comments, long reviews, and short reviews by one-time authors."""
    if corpora:
        comments, reviews, source = corpus(corpora, "reddit_politics"), corpus(corpora, "tripadvisor"), ""
    else:
        events, source = organic(150_000), ", generated"
        comments = [event for event in events if event["type"] != "review"]
        reviews = [event for event in events if event["type"] == "review"]
    short = [
        review | {"author": f"once-{at}", "title": None, "text": review["text"][:160].rpartition(" ")[0]}
        for at, review in enumerate(reviews)
        if review.get("text")
    ]
    return {
        f"Comments{source}": comments,
        f"Long reviews{source}": reviews,
        f"Short reviews, one-time authors{source}": short,
    }


def endless_comments(corpora, accounts, per_day):
    """Comments as long as the source's, with words drawn from its neighbouring posts, in threads of 50."""
    source = corpus(corpora, "reddit_politics") if corpora else organic(100_000)
    texts = [
        re.sub(r"https?://\S+|[>\n]", " ", event["text"]).split() for event in source if event.get("text")
    ]
    pool = [word for text in texts for word in text[:60]]
    starts = list(accumulate((min(len(text), 60) for text in texts), initial=0))
    lengths, random, number = list(map(len, texts)), Random(1), 0
    del source, texts
    while True:
        at = random.randrange(len(lengths) - 8)
        words = random.choices(pool[starts[at] : starts[at + 8]] or ["so"], k=lengths[at])
        yield {
            "type": "comment",
            "id": f"c{number}",
            "ts": START + number * 86_400_000 // per_day,
            "author": f"u{random.randrange(accounts)}",
            "target": f"t{number // 50 + random.randrange(100)}",
            "text": " ".join(words)[:100_000],
        }
        number += 1


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
