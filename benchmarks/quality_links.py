"""How well accounts of one person are linked, against plain baselines computed in the same run."""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import numpy as np
import polars as pl
import typer
from rapidfuzz.distance import JaroWinkler
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize, scale

from detector.engine import Engine
from detector.events import frame
from detector.links.comparison import word_scores
from detector.links.learn import Quality, judge_links
from detector.links.model import RING_SCORE
from detector.links.survey import surveys
from detector.persons import links_after
from detector.state.limits import Limits
from training.links.behaviour import made_sites
from training.links.examples import read_posts

Row = tuple[str, str, str, str]
DELTA_WORDS = 500
DESIGN_FOLD = "0"
"""The fold of `blogs` on which the features were chosen."""


def read_persons(corpus: Path) -> pl.DataFrame:
    return pl.read_csv(corpus / "labels.csv", infer_schema=False).with_columns(site=pl.lit("default"))


def text_only(posts: pl.DataFrame) -> pl.DataFrame:
    return posts.with_columns(posts["ts"].clear(len(posts)))


def documents(posts: pl.DataFrame) -> pl.DataFrame:
    return posts.group_by("author", maintain_order=True).agg(pl.col("text").str.join("\n"))


def tfidf(texts: pl.Series):
    counts = HashingVectorizer(
        analyzer="char", ngram_range=(4, 4), alternate_sign=False, norm=None, dtype=np.float32
    )
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts.transform(texts))


def best_links(accounts: pl.Series, scores_from: Callable[[slice], np.ndarray], by_gap: bool) -> pl.DataFrame:
    """Each account's best other. Its score is the best one or, `by_gap`, its lead over the runner-up."""
    others, scores = [], []
    for start in range(0, len(accounts), 1000):
        block = scores_from(slice(start, start + 1000))
        np.fill_diagonal(block[:, start:], -np.inf)
        others.append(block.argmax(axis=1))
        runner_up, best = np.partition(block, -2, axis=1)[:, -2:].T
        scores.append(best - by_gap * runner_up)
    found = {"account": accounts, "other": accounts[np.concatenate(others)], "score": np.concatenate(scores)}
    return pl.DataFrame(found).with_columns(site=pl.lit("default"))


def nearest_by_tfidf(posts: pl.DataFrame) -> pl.DataFrame:
    texts = documents(posts)
    vectors = tfidf(texts["text"]).tocsc()
    is_common = np.diff(vectors.indptr) > 0.04 * len(texts)  # these multiply far quicker as a dense matrix
    dense, sparse = vectors[:, is_common].toarray(), vectors[:, ~is_common].tocsr()
    transposed = sparse.T.tocsr()
    return best_links(
        texts["author"], lambda rows: dense[rows] @ dense.T + (sparse[rows] @ transposed).toarray(), True
    )


def both(quality: Quality) -> str:
    return f"{quality.top_1:.2f} / {quality.recall:.2f}"


def blogs(corpora: Path) -> Iterator[Row]:
    posts, persons = text_only(read_posts(corpora / "blogs")), read_persons(corpora / "blogs")
    found = nearest_by_tfidf(posts), links_after([posts]).likeliest()
    title = "blogs, one pool, text only: top-1 / recall at 90% precision"
    yield title, *(both(judge_links(links, persons)) for links in found), "0.60 / 0.38"
    unseen = persons.filter(pl.col("fold") != DESIGN_FOLD)
    title = "blogs, the same pool, without the fold that the features were chosen on"
    yield title, *(both(judge_links(links, unseen)) for links in found), ""


def short_texts(corpora: Path) -> Iterator[Row]:
    for name, most, note, goal in (
        ("ubuntu_irc", 10**9, "", "0.25"),
        ("darija_tweets", 20, ", first 20 tweets", "0.55"),
    ):
        posts = text_only(read_posts(corpora / name)).filter(pl.int_range(pl.len()).over("author") < most)
        found, persons = (
            (nearest_by_tfidf(posts), links_after([posts]).likeliest()),
            read_persons(corpora / name),
        )
        yield f"{name}{note}: top-1", *(f"{judge_links(links, persons).top_1:.2f}" for links in found), goal


def boosted_links(posts: pl.DataFrame, persons: pl.DataFrame) -> pl.DataFrame:
    """Gradient boosting on names, pages, time and text, trained on the other folds."""
    accounts = (
        posts.group_by("author", maintain_order=True)
        .agg(
            pl.first("author_name"),
            pl.col("target").unique(),
            pl.col("text").str.join("\n"),
            pl.col("ts").to_physical(),
        )
        .join(persons, "author", maintain_order="left")
    )
    vectors, rows = tfidf(accounts["text"]), accounts.select("author_name", "target", "ts").rows()
    features = [
        (
            JaroWinkler.similarity(name.lower(), other.lower()),
            len({*pages} & {*theirs}),
            np.abs(np.subtract.outer(times, when)).min(),
        )
        for name, pages, times in rows
        for other, theirs, when in rows
    ]
    features = np.column_stack([features, (vectors @ vectors.T).toarray().ravel()])
    first, second = np.divmod(np.arange(len(features)), len(rows))
    owners, folds, scores = (
        accounts["person"].to_numpy(),
        accounts["fold"].to_numpy(),
        np.zeros(len(features)),
    )
    for fold in np.unique(folds):
        train = (folds[first] != fold) & (folds[second] != fold) & (first < second)
        model = HistGradientBoostingClassifier(max_depth=3, l2_regularization=1, early_stopping=False)
        model.fit(features[train], (owners[first] == owners[second])[train])
        scores[folds[first] == fold] = model.decision_function(features[folds[first] == fold])
    return best_links(accounts["author"], lambda part: scores.reshape(len(rows), -1)[part], False)


def wikisocks(corpora: Path) -> Iterator[Row]:
    posts, persons = read_posts(corpora / "wikisocks_mini"), read_persons(corpora / "wikisocks_mini")
    found = boosted_links(posts, persons), links_after([posts]).likeliest()
    title = "wikisocks_mini, all evidence: top-1 / recall at 90% precision"
    yield title, *(both(judge_links(links, persons)) for links in found), "0.70 / 0.30"


class Pool:
    """Scores of chosen pairs of one corpus's accounts, by two kinds of Delta and by the product."""

    def __init__(self, posts: pl.DataFrame, limits: Limits | None = None) -> None:
        self._links, texts = links_after([posts], limits=limits), documents(posts)
        rates = normalize(CountVectorizer(token_pattern=r"\w+").fit_transform(texts["text"]), "l1")
        common = np.argsort(-rates.sum(axis=0).A1, kind="stable")[:DELTA_WORDS]
        self._words = dict(zip(texts["author"], normalize(scale(rates[:, common].toarray())), strict=True))
        self._scores = dict(zip(texts["author"], word_scores(texts["text"].to_list()), strict=True))
        (self._survey,) = surveys(self._links.stores)
        self._places = {name: at for at, name in enumerate(self._survey.accounts)}

    def burrows(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        return np.array(
            [-np.abs(self._scores[first] - self._scores[second]).mean() for first, second in pairs]
        )

    def cosine_delta(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        return np.array([self._words[first] @ self._words[second] for first, second in pairs])

    def ours(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        places = np.array([(self._places[first], self._places[second]) for first, second in pairs])
        return self._survey.score(places, self._links.model).links["score"]


def verification(corpora: Path) -> Iterator[Row]:
    for name, goal in (("pan14_en_essays", "0.75"), ("pan14_es_articles", "0.92")):
        pairs = pl.read_csv(corpora / name / "pairs.csv", infer_schema=False).filter(split="test")
        # The problems reuse texts, which an engine that remembers earlier posts would leave out as copies.
        pool, listed = (
            Pool(read_posts(corpora / name), Limits(posts=1)),
            pairs.select("known", "unknown").rows(),
        )
        areas = (
            roc_auc_score(pairs["same"] == "1", score(listed)) for score in (pool.cosine_delta, pool.ours)
        )
        yield f"{name}, test pairs: AUC", *(f"{area:.2f}" for area in areas), goal


def federalist(corpora: Path) -> Iterator[Row]:
    pool, persons = Pool(read_posts(corpora / "federalist")), read_persons(corpora / "federalist")
    known, disputed = persons.filter(note="undisputed"), persons.remove(note="undisputed")

    def given_to_madison(score: Callable[[list[tuple[str, str]]], np.ndarray]) -> str:
        right = 0
        for paper, madison in disputed.select("author", "person").rows():
            scored = known.with_columns(score=score([(paper, other) for other in known["author"]]))
            right += scored.group_by("person").agg(pl.median("score")).sort("score")["person"][-1] == madison
        return f"{right} of {len(disputed)}"

    yield (
        "federalist: disputed papers given to Madison",
        *map(given_to_madison, (pool.burrows, pool.ours)),
        "12",
    )


def disguises(corpora: Path) -> Iterator[Row]:
    pool, persons = (
        Pool(read_posts(corpora / "brennan_greenstadt")),
        read_persons(corpora / "brennan_greenstadt"),
    )
    known = persons.filter(note="natural")
    for kind in ("natural_holdout", "obfuscation", "imitation"):
        passages = persons.filter(note=kind)
        pairs = [(passage, author) for passage in passages["author"] for author in known["author"]]
        same = passages["person"].to_numpy()[:, None] == known["person"].to_numpy()
        delta, ours = (score(pairs).reshape(same.shape) for score in (pool.cosine_delta, pool.ours))
        baseline, result = (
            same[np.arange(len(same)), scores.argmax(axis=1)].mean() for scores in (delta, ours)
        )
        wrong = np.count_nonzero(ours[~same] >= RING_SCORE)
        title = f"brennan_greenstadt, {kind}: top-1; confident links to a wrong author"
        yield title, f"{baseline:.2f}", f"{result:.2f}; {wrong}", "none wrong"


def made_puppets(corpora: Path) -> Iterator[Row]:
    """Other cuts of the corpora that the weights of behaviour were fitted on."""
    found = [
        judge_links(links_after([events]).likeliest(), persons) for events, persons in made_sites(corpora, 1)
    ]
    top_1, recall = np.mean([quality[1:3] for quality in found], axis=0)
    yield f"made-up puppets on {len(found)} sites: top-1 / recall", "", f"{top_1:.2f} / {recall:.2f}", ""


def cases_in(posts: pl.DataFrame) -> tuple[list[list[str]], list[list[str]], int]:
    """The accounts of each ring and of each lead at the end of the stream, and the number of all accounts."""
    stores = links_after([posts]).stores
    slots = {key: slot for slot, key in enumerate(stores.accounts.index.nodes["key"].tolist()) if key}
    rings, leads = [], []
    for case in stores.rings.records:
        if accounts := [stores.label(slots[key])[1] for key in case["members"].tolist() if key]:
            (leads if case["is_lead"] else rings).append(accounts)
    return rings, leads, len(slots)


def organic_rings(corpora: Path) -> Iterator[Row]:
    for name in ("reddit_politics", "haacked_blog", "qatar_living", "cmv_ad_hominem", "amazon_5core"):
        *cases, accounts = cases_in(read_posts(corpora / name))
        rings, leads = (len({account for case in kind for account in case}) for kind in cases)
        goal = "at most 0.5%" * (name == "reddit_politics")
        yield f"{name}: accounts in a ring; in a lead", "", f"{rings}; {leads} of {accounts:,}", goal


def prolific_bloggers(corpora: Path) -> Iterator[Row]:
    """A large site where everyone writes a lot: the posts cut into comments, at random times in 90 days."""
    people = read_persons(corpora / "blogs")
    owners, random = dict(people.select("author", "person").rows()), Random(0)
    comments = sorted(
        (1_700_000_000 + random.randrange(90 * 86_400), author, " ".join(words[start : start + 55]))
        for author, text in read_posts(corpora / "blogs").select("author", "text").rows()
        for words in [text.split()]
        for start in range(0, len(words), 55)
    )
    posts = frame(
        [
            {"type": "comment", "id": at, "ts": time, "author": author, "text": text}
            | {"target": at // 50 + random.randrange(100)}
            for at, (time, author, text) in enumerate(comments)
        ]
    )
    rings, leads, accounts = cases_in(posts.with_columns(pl.col("author").replace(owners)))
    yield (
        "blogs as comments, one account each: rings; leads",
        "",
        f"{len(rings)}; {len(leads)} among {accounts:,}",
        "",
    )
    rings, leads, accounts = cases_in(posts)
    right = sum(len({owners[name] for name in case}) == 1 for case in rings + leads)
    result = f"{len(rings)}; {len(leads)}; {right} among {accounts:,}"
    yield "blogs as comments, most with two accounts: rings; leads; right", "", result, ""


def writers_of(posts: pl.DataFrame, characters: int) -> pl.Series:
    """Those with this much text, bots apart, in a fixed random order."""
    sizes = posts.group_by("author", maintain_order=True).agg(
        size=pl.col("text").str.len_chars().sum(), posts=pl.len(), texts=pl.col("text").n_unique()
    )
    sizes = sizes.filter(pl.col("size") >= characters, pl.col("texts") >= 0.9 * pl.col("posts"))
    return sizes["author"].shuffle(0)


def split_rings(corpora: Path) -> Iterator[Row]:
    posts = read_posts(corpora / "reddit_politics")
    second = pl.col("author") + "/2"
    writers, turn = writers_of(posts, 10_000), pl.int_range(pl.len()).over("author")
    for title, is_moved in (
        ("take turns", turn % 2 == 1),
        ("follow one another", turn >= pl.len().over("author") // 2),
    ):
        is_moved &= pl.col("author").is_in(writers[:100].implode())
        rings, leads, _ = cases_in(posts.with_columns(pl.when(is_moved).then(second).otherwise("author")))
        ringed, led = (
            {name for case in kind for name in case if f"{name}/2" in case} for kind in (rings, leads)
        )
        result = f"{len(ringed)}; {len(ringed | led)}"
        yield (
            f"reddit_politics, 100 writers as two accounts that {title}: rings; rings or leads",
            "",
            result,
            "",
        )


def changes_of_hand(corpora: Path) -> Iterator[Row]:
    """A third of the prolific accounts are taken over, halfway, by the writers of another third."""
    for name in ("reddit_politics", "reuters_c50", "darija_tweets"):
        posts = read_posts(corpora / name)
        writers = writers_of(posts, 20_000).to_list()
        sold, buyers = writers[0::3][: len(writers) // 3], writers[1::3][: len(writers) // 3]
        kept = posts.filter(~pl.col("author").is_in(buyers))
        length = pl.col("text").str.len_chars()
        is_late = pl.col("author").is_in(sold) & (length.cum_sum() > length.sum() / 2).over("author")
        bought = posts.filter(pl.col("author").is_in(buyers)).with_columns(
            pl.col("author").replace(buyers, sold)
        )
        counts = []
        for stream, accounts in ((posts, writers), (pl.concat([kept.remove(is_late), bought]), sold)):
            engine, shadow = Engine(), []
            for part in text_only(stream).iter_slices(8192):
                shadow += engine.process(part).shadow
            noticed = {alert.author for alert in shadow if "change_of_hand" in alert.rules}
            counts.append(f"{len(noticed & {*accounts})} of {len(accounts)}")
        yield f"{name}, change of hand: untouched accounts; accounts taken over", "", "; ".join(counts), ""


TESTS = (
    *(blogs, short_texts, wikisocks, made_puppets, verification, federalist, disguises),
    *(organic_rings, prolific_bloggers, split_rings, changes_of_hand),
)


def rows(corpora: Path) -> Iterator[Row]:
    for test in TESTS:
        yield from test(corpora)


def main(corpora: Path) -> None:
    for row in rows(corpora):
        print(" | ".join(row), flush=True)


if __name__ == "__main__":
    typer.run(main)
