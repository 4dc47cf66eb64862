"""What an account's last 32 posts were like. One rude comment is not a troll, so these are shares."""

import numpy as np

from detector.arrays.kernels import Array, kernel
from detector.catalog import Signal
from detector.signals.batch import Batch
from detector.signals.family import Family
from detector.signals.habits import Habits, judged
from detector.state.limits import Limits
from detector.state.posts import PostColumn, Posts
from detector.state.rows import VOTE

ABUSIVE = 0.7
NEGATIVE = -0.3
OFF_TOPIC = 0.05
_FEWEST_WORDS_FOR_A_TOPIC = 8
_FEWEST_POSTS = 3
_BURIED = -2
_VOTES = np.dtype([("balance", "i4")])


def _share(trait: str, meaning: str, reason: str) -> Signal:
    return Signal(
        f"author_{trait}_share",
        "number",
        f"The share of the account's last 32 posts that {meaning}. Null if that is known for fewer than 3.",
        f"{{value:.0%}} of the account's recent posts {reason}",
    )


_SHARES = (
    _share("abuse", f"have a `text_abuse` of {ABUSIVE} or more", "are abusive"),
    _share("negative", f"have a `text_sentiment` of {NEGATIVE} or less", "are negative"),
    _share("off_topic", f"have 8 words and an `article_similarity` under {OFF_TOPIC}", "are off topic"),
    _share("contrary", "are `article_contrary`", "turn the article's words against it"),
    _share("link", "hold a link", "hold a link"),
    _share("downvoted", "have 2 more votes down than up, of those with votes", "were voted down"),
)
SIGNALS = (
    Signal(
        "author_abusive_posts",
        "count",
        f"Posts with a `text_abuse` of {ABUSIVE} or more among the account's last 32, with this one.",
        "{value} of the account's recent posts are abusive",
    ),
    Signal(
        "author_downvoted_posts",
        "count",
        "Posts with 2 more votes down than up among its last 32. Null if none of those has votes.",
        "{value} of the account's recent posts were voted down",
    ),
    *_SHARES,
)


@kernel
def _count_votes(votes: Array, base: int, rows: Array, is_post: Array, balances: Array) -> None:
    """Turn the votes that each row brings into the balance of its post."""
    for at in range(len(rows)):
        if not np.isnan(balances[at]):
            post = votes[(rows[at].post if is_post[at] else rows[at].ref) - base]
            post.balance = min(max(post.balance + balances[at], -1e9), 1e9)
            balances[at] = post.balance


class Conduct(Family):
    name, version, signals = "conduct", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        self.habits = Habits(len(_SHARES), limits, posts)
        self.votes = PostColumn(posts, _VOTES)

    def observe(self, batch: Batch) -> None:
        rows, out = batch.rows, batch.declare(SIGNALS)
        is_vote = (rows["type"] == VOTE) & (rows["ref"] != 0) & (rows["ref_author"] != rows["author"])
        abuse, sentiment, links = map(batch.column, ("text_abuse", "text_sentiment", "text_links"))
        similarity, balances = batch.signals["article_similarity"], self._balances(batch, is_vote)
        similarity = np.where(batch.column("text_words") >= _FEWEST_WORDS_FOR_A_TOPIC, similarity, np.nan)
        of_post = np.where(batch.is_post, np.float32(0), np.float32("nan"))
        traits = (
            judged(abuse >= ABUSIVE, abuse, of_post),
            judged(sentiment <= NEGATIVE, sentiment, of_post),
            judged(similarity < OFF_TOPIC, similarity, of_post),
            batch.signals["article_contrary"] + of_post,
            judged(links > 0, links, of_post),
            judged(balances <= _BURIED, balances),
        )
        accounts = np.where(is_vote, rows["ref_author"], rows["author"] * (batch.weights != 0))
        hits, known = self.habits.track(batch, accounts, traits)
        out["author_abusive_posts"], out["author_downvoted_posts"] = hits[0], hits[-1]
        for signal, share in zip(
            _SHARES, np.where(known >= _FEWEST_POSTS, hits / known, np.nan), strict=True
        ):
            out[signal.name] = share

    def _balances(self, batch: Batch, is_vote: Array) -> Array:
        up, down = batch.column("upvotes"), batch.column("downvotes")
        balances = np.where(np.isnan(down), up, np.where(np.isnan(up), 0, up) - np.abs(down))
        balances[~batch.is_post] = np.nan
        if is_vote.any():
            balances[is_vote] = batch.column("value")[is_vote]
        if not np.isnan(balances).all():
            base = batch.posts.base
            _count_votes(self.votes.view(base), base, batch.rows, batch.is_post, balances)
        return balances
