"""Trained and shipped models, article similarity and reworded campaigns. Run it through `benchmarks.quality`.

Signals come from one replay through the engine. For each given fold, `train` sees only the other folds'
labels, and its model is saved and loaded again before it scores that fold.
"""

from pathlib import Path
from random import Random

import numpy as np
import polars as pl
import yaml
from sklearn.metrics import accuracy_score, average_precision_score, f1_score, roc_auc_score

from benchmarks import quality_baselines as plain
from detector.drill.plots import accused_posts
from detector.engine import Engine
from detector.events import frame
from detector.replay import learnable
from detector.scoring.metrics import Ranking
from detector.scoring.model import Model
from detector.scoring.training import Options, predict, train
from detector.state.rows import DAY
from training.scores import examples_of, lacking, read_corpus

FIGURES = {
    "AUC": roc_auc_score,
    "AP": average_precision_score,
    "accuracy": lambda positive, scores: accuracy_score(positive, scores >= 0.5),
    "F1": lambda positive, scores: f1_score(positive, scores >= 0.5),
}
CAMPAIGN_SITES = {
    "review": ("tripadvisor", "amazon_5core"),
    "comment": ("reddit_politics", "haacked_blog", "qatar_living"),
}


def row(test, positive, baseline, result, goal, *figures):
    cells = (
        ", ".join(f"{FIGURES[name](positive, each):.3f}" for name in figures) for each in (baseline, result)
    )
    return f"{test}: {', '.join(figures)}", *cells, goal


def labelled(corpora, name, *without):
    examples = examples_of(corpora, name, lacking(read_corpus(corpora, name), *without))
    return examples, examples.positive, examples.posts["fold"].to_numpy()


def trained(examples, text_only=False):
    """`text_only` is for corpora whose order or sampling gives the label away to signals that look back."""
    signals = [name for name in learnable() if name.startswith("text_") or not text_only]

    def fit_and_score(learn, judge):
        model = train(examples.subset(learn), signals, Options()).model
        return predict(Model.from_bytes(examples.score, model.to_bytes()), examples.subset(judge))

    return plain.across_folds(fit_and_score, examples.posts["fold"].to_numpy())


def texts_of(examples):
    return examples.posts.select(plain.TEXT).to_series()


def behaviour_rows(corpora):
    examples, positive, folds = labelled(corpora, "yelpnyc")
    baseline = plain.boosting(plain.behaviour(examples.posts), positive, folds)
    yield row("`yelpnyc`, trained", positive, baseline, trained(examples), "0.79, 0.30", "AUC", "AP")


def review_rows(corpora):
    examples, positive, folds = labelled(corpora, "yelpchi_hotels", "text", "title", *plain.PROFILE)
    behaviour = plain.behaviour(examples.posts)
    baseline, shipped = plain.boosting(behaviour, positive, folds), examples.posts["fake_review"].to_numpy()
    test = "Shipped model on `yelpchi_hotels` without text or profiles, against boosting trained there"
    yield row(test, positive, baseline, shipped, "As good", "AUC")

    for title, without, goal in (("without", plain.PROFILE, "0.76"), ("with", (), "0.93")):
        examples, positive, folds = labelled(corpora, "yelpchi_hotels", *without)
        texts, profiles = texts_of(examples), plain.profile(examples.posts)
        inputs = np.column_stack([behaviour, texts.str.len_chars(), *([] if without else [profiles])])
        baseline = plain.boosting(inputs, positive, folds)
        if without:
            baseline = (baseline + plain.tfidf_regression(texts, positive, folds)) / 2
        yield row(
            f"`yelpchi_hotels`, trained, {title} profiles", positive, baseline, trained(examples), goal, "AUC"
        )


def wording_rows(corpora):
    for name, figure, goal in (("ott", "accuracy", "0.912"), ("maideup", "F1", "0.97")):
        examples, positive, folds = labelled(corpora, name)
        baseline = plain.tfidf_regression(texts_of(examples), positive, folds, characters=name == "maideup")
        result = trained(examples, text_only=True)
        yield row(f"`{name}`, trained", positive, baseline, result, goal, figure)


def generator_rows(corpora):
    """To ship, a model of machine-written reviews would have to know a generator that it never saw."""
    examples = labelled(corpora, "salminen")[0]
    model = train(examples, [name for name in learnable() if name.startswith("text_")], Options()).model
    events = read_corpus(corpora, "maideup").filter(lang="en")
    others = examples_of(corpora, "maideup", events)
    auc = roc_auc_score(others.positive, predict(model, others))
    yield "Trained on GPT-2 reviews (`salminen`), on GPT-4's (`maideup`, English): AUC", "", f"{auc:.3f}", ""


def troll_rows(corpora):
    examples, _, _ = labelled(corpora, "reddit_ira_controls")
    accounts = (
        examples.posts.with_columns(unit=examples.units)
        .group_by("unit")
        .agg(plain.TEXT.str.join(" ").alias("text"), pl.col("positive", "fold").first())
        .sort("unit")
    )
    positive = accounts["positive"].to_numpy()
    baseline = plain.tfidf_regression(accounts["text"], positive, accounts["fold"].to_numpy())
    result = Ranking.of(examples, trained(examples)).scores
    yield row(
        "`reddit_ira_controls`, trained, per account", positive, baseline, result, "0.88, 0.80", "AUC", "F1"
    )

    examples, positive, folds = labelled(corpora, "cmv_ad_hominem")
    baseline = plain.tfidf_regression(texts_of(examples), positive, folds)
    result = trained(examples, text_only=True)
    yield row("`cmv_ad_hominem`, trained, text alone", positive, baseline, result, "0.87", "AUC")

    examples, positive, _ = labelled(corpora, "socc_c3")
    abuse, shipped = (examples.posts[name].fill_null(0).to_numpy() for name in ("text_abuse", "troll"))
    yield row("Shipped `troll` on `socc_c3`, against `text_abuse` alone", positive, abuse, shipped, "", "AUC")


def threshold_rows(corpora):
    """The model card's figures. Profile counts are left out, since that part was fitted on this corpus."""
    counts = [name for name in plain.PROFILE if name != "author_created"]
    for test, name, score, without in (
        ("`yelpchi_hotels` without profiles", "yelpchi_hotels", "fake_review", plain.PROFILE),
        ("`yelpchi_hotels` with `author_created`", "yelpchi_hotels", "fake_review", counts),
        ("`socc_c3`", "socc_c3", "troll", ()),
    ):
        examples, positive, _ = labelled(corpora, name, *without)
        scores = examples.posts[score].fill_null(0).to_numpy()
        cells = [f"{figure} {FIGURES[figure](positive, scores):.3f}" for figure in ("AUC", "AP")]
        for threshold in (0.25, 0.5):
            right = positive[scores >= threshold]
            cells.append(f"at {threshold}, {right.sum()} right of {len(right)}")
        yield f"Shipped `{score}` on {test}, {positive.sum()} to find", "", "; ".join(cells), ""
    scores = Engine().process(read_corpus(corpora, "tripadvisor")).scores["fake_review"]
    yield "Shipped `fake_review` on `tripadvisor`: share from 0.5", "", f"{(scores >= 0.5).mean():.1%}", ""


def article_rows(corpora):
    """The stream is replayed twice: as it is, and with each comment moved to a random earlier article."""
    for name, goal in (("haacked_blog", "0.87"), ("qatar_living", "0.85")):
        events = read_corpus(corpora, name).with_row_index("place")
        articles = events.filter(type="article")
        earlier = (events["type"] == "article").cum_sum().to_numpy()
        chosen = (np.random.default_rng(0).random(len(events)) * earlier).astype(int)
        places = dict(articles.select("id", "place").rows())
        own = events["target"].replace_strict(places, default=None)
        other = articles["place"].gather(chosen)
        compared = ((events["type"] == "comment") & (own < events["place"]) & (own != other)).fill_null(False)
        comments = events.filter(compared)
        result = [
            Engine().process(events.drop("place").with_columns(target=targets)).scores
            .join(comments, on="id", how="semi")["article_similarity"].fill_null(0)
            for targets in (events["target"], articles["id"].gather(chosen))
        ]  # fmt: skip
        pairs = [(comments["place"].to_numpy(), each.filter(compared).to_numpy()) for each in (own, other)]
        baseline = plain.tfidf_cosines(events.select(plain.TEXT).to_series(), pairs)
        positive = np.repeat([True, False], len(comments))
        test = f"Own article against another, `{name}`"
        yield row(test, positive, np.concatenate(baseline), np.concatenate(result), goal, "AUC")


def campaigns(kind, organic, spread, random):
    """Each campaign's six posts, by six new accounts over three days, on one recent target or on several."""
    scripts = yaml.safe_load(Path(__file__).with_name("paraphrases.yaml").read_text())["test"][kind]
    posts = organic.filter(pl.col("type") == kind, pl.col("ts").is_not_null())
    for number, texts in enumerate(scripts):
        at = random.randrange(len(posts) // 5, len(posts))
        start, targets = posts["ts"].dt.epoch("ms")[at], posts["target"][at - 100 : at].to_list()
        for turn, text in enumerate(random.sample(texts, len(texts))):
            name = f"planted-{spread}-{number}-{turn}"
            target = random.choice(targets) if spread else targets[-1]
            ts = start + random.randrange(3 * DAY)
            yield {"type": kind, "id": name, "ts": ts, "author": name, "target": target, "text": text}


def paraphrase_rows(corpora):
    for spread, title in ((True, "several targets"), (False, "one target")):
        planted, reported, copies, bystanders = 0, 0, 0, 0
        for kind, names in CAMPAIGN_SITES.items():
            for name in names:
                organic = read_corpus(corpora, name).tail(25_000)
                plot = frame(list(campaigns(kind, organic, spread, Random(f"{name} {spread}"))))
                engine, ids = Engine(), set(plot["id"])
                alerts = engine.process(pl.concat([organic, plot]).sort("ts", maintain_order=True)).alerts
                alerts += engine.finish().alerts
                reworded = [
                    alert for alert in alerts if any(rule.startswith("reworded") for rule in alert.rules)
                ]
                copied = [alert for alert in alerts if any(rule.startswith("copied") for rule in alert.rules)]
                planted += len(ids)
                reported += len(ids & accused_posts(reworded + copied))
                copies += len(ids & accused_posts(copied))
                bystanders += len(accused_posts([alert for alert in reworded if alert.event in ids]) - ids)
        yield (
            f"Model-written paraphrases on {title}, against MinHash alone: reported of {planted} posts",
            f"{copies / planted:.0%}",
            f"{reported / planted:.0%}, with {bystanders} honest posts",
            "80%",
        )


def rows(corpora):
    for part in (
        behaviour_rows,
        review_rows,
        wording_rows,
        generator_rows,
        troll_rows,
        threshold_rows,
        article_rows,
        paraphrase_rows,
    ):
        yield from part(corpora)
