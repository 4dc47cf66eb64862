from collections import Counter
from random import Random

import numpy as np
import polars as pl
import pytest
from rapidfuzz.distance import Indel

from detector.links import counts, pages
from detector.links.cleaning import own_texts
from detector.links.features import FEATURES, MOST_PER_BYTE, WORD_FEATURES, write_features
from detector.links.names import NAME, NAME_TERMS, describe_names, fold_name
from detector.links.population import (
    POPULATION,
    add_sample,
    disagreement,
    freeze,
    measure,
    set_query,
    similarity,
)
from detector.links.shortlist import rank
from detector.text.tables import load_table
from tests.links.writers import writing


def encoded(text):
    return np.frombuffer(text.encode(), np.uint8).copy()


def features(text):
    out, letters = np.zeros(16 * len(text.encode()) + 64, np.uint16), np.zeros(len(text) + 1, np.uint32)
    return out[: write_features(encoded(text), load_table("characters"), letters, out)]


def word_view(text):
    return Counter(feature for feature in features(text).tolist() if feature < WORD_FEATURES)


def packed(found):
    counter, out = np.zeros(1, counts.COUNTER), np.zeros(FEATURES, np.uint16)
    counts.add_features(counter[0], found)
    size = counts.pack(counter[0], out)
    assert not counter.view(np.uint8).any()
    return out[:size]


def cleaned(*texts):
    return own_texts(pl.Series(texts), pl.Series(["one"] * len(texts))).to_list()


@pytest.mark.parametrize(
    ("plain", "habit"),
    [
        ("جميل", "جمـــيل"),
        ("جميل", "جَمِيل"),
        ("احمد", "أحمد"),
        ("مدرسه", "مدرسة"),
        ("еще", "ещё"),
        ("καλα", "Καλά"),
        ("soo", "sooooo"),
    ],
)
def test_a_spelling_habit_is_counted_and_then_folded_away(plain, habit):
    assert word_view(plain) == word_view(habit)
    assert set(features(habit).tolist()) - set(features(plain).tolist())


def test_arabic_words_with_one_stem_share_it():
    from_letters = word_view("xكتابx".replace("x", "ق")) & word_view("والكتابات")
    assert (word_view("كتاب") & word_view("والكتابات")).total() == from_letters.total() + 1


def test_no_text_overruns_the_room_for_its_features():
    random, pieces = Random(1), [*"aA.,'\n 1я好ـ́😀éÉ", "ﷺ", "aaa", "A'a"]
    for _ in range(2000):
        text = "".join(random.choices(random.sample(pieces, random.randint(1, 3)), k=random.randint(1, 60)))
        assert len(features(text)) <= MOST_PER_BYTE * len(text.encode()) + 12


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("> you said this\nI say that", "I say that"),
        ("<blockquote>theirs</blockquote><b>mine</b>", "mine"),
        ("see https://example.org/page", "see"),
        ("mine\n-- \nJo Bloggs\nchief of things", "mine"),
        ("mine\n\nSent from my phone", "mine"),
        (f'he wrote "{"long words " * 10}" to me', 'he wrote "" to me'),
        (f"he wrote “{'long words ' * 10}” to me", "he wrote “” to me"),
        ('a so-called "expert" said', 'a so-called "expert" said'),
    ],
)
def test_what_is_not_the_writers_is_left_out(text, own):
    assert cleaned(text)[0].strip() == own


def test_a_repeated_last_line_is_a_signature():
    assert cleaned("one\nCarpe diem", "two\nCarpe diem", "three\nother")[1:] == ["two", "three\nother"]


def test_similarity_is_the_cosine_of_weighted_root_rates():
    found = [features(writing(f"person{at // 2}", at, 400)) for at in range(12)]
    population, measures, query = np.zeros(1, POPULATION)[0], np.zeros((2, 5), "f4"), np.zeros(FEATURES, "i2")
    for each in found:
        add_sample(population, packed(each))
    freeze(population, 1)
    for at in range(2):
        measure(population, packed(found[at]), measures[at])
    set_query(population, packed(found[0]), query, True)
    result = similarity(population, query, measures[0], packed(found[1]), measures[1])

    table = np.array([np.bincount(each, minlength=FEATURES) for each in found])
    for view, cosine, grain in zip(np.split(table, 2, axis=1), result, (0, 0.02), strict=True):
        floor = 0.005 + 1 / 12 + grain * np.mean(1000 / view.sum(axis=1))
        roots = np.sqrt(1000 * view / view.sum(axis=1, keepdims=True))
        first, second = ((roots - roots.mean(axis=0)) / (roots.var(axis=0) + floor) ** 0.25)[:2]
        assert cosine == pytest.approx(
            first @ second / np.linalg.norm(first) / np.linalg.norm(second), abs=0.002
        )


def test_disagreement_is_the_chi_square_of_the_common_marks():
    found = [features(writing(f"person{at // 2}", at, 300 + 20 * at)) for at in range(12)]
    population, room = np.zeros(1, POPULATION)[0], np.zeros(FEATURES, "i4")
    for each in found:
        add_sample(population, packed(each))
    table = np.array([np.bincount(each, minlength=FEATURES)[WORD_FEATURES:] for each in found])
    sizes = table.sum(axis=1)
    is_common = (1000 * table / sizes[:, None]).mean(axis=0) >= 0.8
    results = [disagreement(population, packed(found[0]), packed(found[other]), room) for other in (1, 2)]
    for other, result in zip((1, 2), results, strict=True):
        a, b = table[[0, other]][:, is_common & (table[0] + table[other] > 0)]
        chi_square = ((a * sizes[other] - b * sizes[0]) ** 2 / ((a + b) * sizes[0] * sizes[other])).sum()
        assert result == pytest.approx(np.log((chi_square + 5) / (len(a) + 5)))
    assert results[0] < results[1]


def test_lists_in_pages_keep_their_items():
    random, store, chains, expected = (
        Random(1),
        pages.Pages(1),
        np.zeros((5, 2), np.int32),
        [[] for _ in range(5)],
    )
    out = np.zeros(FEATURES, np.uint16)
    for _ in range(500):
        at, heap = random.randrange(5), store.heap(8)
        if random.random() < 0.2:
            pages.release(heap, chains[at])
            expected[at] = []
        else:
            items = random.choices(range(1, 60_000), k=random.choice((0, 1, 31, 32, 33, 100)))
            pages.append(heap, chains[at], np.array(items, np.uint16))
            expected[at] += items
        assert [out[: pages.read(heap, chain, out)].tolist() for chain in chains] == expected
    pages.release_all(heap, chains)
    assert not heap.items.any() and next(store.usage()).entries == 0


def test_a_ranked_list_stays_sorted_without_repeats():
    random, serials, scores = Random(1), np.zeros(6, np.uint32), np.zeros(6, np.float32)
    for _ in range(500):
        before, serial, score = (
            dict(zip(serials.tolist(), scores.tolist(), strict=True)),
            random.randint(1, 12),
            random.randint(-50, 50),
        )
        rank(serials, scores, serial, float(score))
        listed = serials[serials > 0].tolist()
        assert len(set(listed)) == len(listed)
        best = sorted((value for key, value in (before | {serial: score}).items() if key), reverse=True)
        assert scores[: len(listed)].tolist() == best[:6]


def folded(name):
    out = np.zeros(1, NAME)[0]
    fold_name(encoded(name), load_table("characters"), out)
    return out


@pytest.mark.parametrize("name", ["Dark_Wolf77", "d4rkw0lf", "dаrkwоlf", "DARK WOLF 1985", "darkwoIf"])
def test_disguised_names_fold_alike(name):
    assert folded(name)["letters"].tolist() == folded("darkwolf")["letters"].tolist()


def test_name_likeness_is_rapidfuzzs():
    random = Random(1)
    for _ in range(300):
        first, second = ("".join(random.choices("abcde", k=random.randint(4, 16))) for _ in range(2))
        assert describe_names(folded(first), folded(second), np.zeros(len(NAME_TERMS))) == pytest.approx(
            Indel.normalized_similarity(first, second)
        )
