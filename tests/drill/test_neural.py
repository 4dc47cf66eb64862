"""These run where the `neural` extra is installed, with the smallest models that can do the job."""

import sys
from importlib.util import find_spec
from random import Random

import pytest

from detector.drill.keeping import meaning_kept
from detector.drill.methods import choose_methods
from detector.drill.neural import Rewriter, SentenceEncoder
from detector.drill.rewording import Setting
from detector.drill.thesaurus import language_of
from detector.errors import UserError

needs_extra = pytest.mark.skipif(not find_spec("torch"), reason="the `neural` extra is not installed")
TEXTS = [
    "The room was clean and the staff were very friendly. We will stay at this hotel again.",
    "The government should lower taxes, and it is time for a new election.",
]
DRAFTS = [(text, Setting(language_of(text), [], None, None)) for text in TEXTS]


@pytest.fixture(scope="module")
def encoder():
    return SentenceEncoder("sentence-transformers/all-MiniLM-L6-v2")


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match=r"--rewriter needs .*\.\[neural\]"):
        choose_methods(rewriter="any")


@needs_extra
def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(UserError, match="--rewriter: cannot use"):
        Rewriter(str(tmp_path))


@needs_extra
def test_the_encoder_knows_a_paraphrase_from_another_subject(encoder):
    reworded = "Spotless bedroom, welcoming employees: we plan to book it another time."
    close, far = meaning_kept(
        [TEXTS[0]] * 2, [reworded, TEXTS[1]], ["My cat is ill.", "Rain again."], encoder
    )
    assert close > 0.4 and far < 0.1


@needs_extra
@pytest.mark.parametrize(
    ("model", "job"),
    [("HuggingFaceTB/SmolLM2-135M-Instruct", "paraphrase"), ("google/flan-t5-small", "round_trip")],
)
def test_each_text_comes_back_reworded_and_on_its_subject(model, job, encoder):
    rewrite = getattr(Rewriter(model), job)
    texts = rewrite(DRAFTS, Random(0))
    assert texts != TEXTS and texts == rewrite(DRAFTS, Random(0))
    assert (
        meaning_kept(TEXTS, texts, TEXTS, encoder) > meaning_kept(TEXTS, texts[::-1], TEXTS, encoder)
    ).all()
