"""The plain methods that the models have to beat. They use nothing of the product but its reader."""

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

TEXT = pl.concat_str("title", "text", separator=" ", ignore_nulls=True)
PROFILE = ("author_friends", "author_reviews", "author_photos", "author_created")


def behaviour(events):
    """What the author and the target had done before each review."""
    day, rating, rank = pl.col("ts").dt.epoch("d"), pl.col("rating"), pl.int_range(pl.len())
    columns = {"rating": rating}
    for key in ("author", "target"):
        mean = (rating.cum_sum().shift() / rank).over(key)
        columns |= {
            f"{key} count": rank.over(key),
            f"{key} age": (day - day.first()).over(key),
            f"{key} gap": day.diff().over(key),
            f"{key} today": rank.over(key, "ts"),
            f"{key} mean": mean,
            f"{key} deviation": rating - mean,
        }
    frame = events.with_columns(**columns, is_first=rank.over("author") == 0)
    firsts = (pl.col("is_first").cum_sum().shift() / rank).over("target")
    return frame.select(*columns, firsts).cast(pl.Float32).to_numpy()


def profile(events):
    age = (pl.col("ts") - pl.col("author_created")).dt.total_days()
    return events.select(*PROFILE[:-1], age).cast(pl.Float32).to_numpy()


def across_folds(fit_and_score, folds):
    scores = np.empty(len(folds))
    for fold in np.unique(folds):
        scores[folds == fold] = fit_and_score(folds != fold, folds == fold)
    return scores


def boosting(inputs, positive, folds):
    def fit_and_score(learn, judge):
        booster = HistGradientBoostingClassifier(
            learning_rate=0.05, max_iter=150, early_stopping=True, random_state=0
        )
        return booster.fit(inputs[learn], positive[learn]).predict_proba(inputs[judge])[:, 1]

    return across_folds(fit_and_score, folds)


def tfidf_regression(texts, positive, folds, characters=False):
    """Words and word pairs, or characters for languages without spaces. The vocabulary sees no label."""
    grams = {"analyzer": "char_wb", "ngram_range": (2, 4)} if characters else {"ngram_range": (1, 2)}
    matrix = TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32, **grams).fit_transform(texts)

    def fit_and_score(learn, judge):
        regression = LogisticRegression(
            alpha=0.1, solver="liblinear", dual=True, max_iter=500, random_state=0
        )
        return regression.fit(matrix[learn], positive[learn]).predict_proba(matrix[judge])[:, 1]

    return across_folds(fit_and_score, folds)


def tfidf_cosines(texts, pairs):
    matrix = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(texts)
    return [np.asarray(matrix[first].multiply(matrix[second]).sum(axis=1)).ravel() for first, second in pairs]
