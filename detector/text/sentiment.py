"""Sentiment and emotion from graded words, with negation, boosters, capitals and "but"."""

from detector.arrays.kernels import Array, Record, kernel
from detector.text.vocabulary import ANGER, BOOSTER, CONTEMPT, CONTRAST, FEAR, NEGATION
from detector.text.words import SENTENCE

_NEGATION_REACH = 4  # words
_BOOST = 1.4
_BEFORE_CONTRAST, _AFTER_CONTRAST = 0.5, 1.25
_BLAME_WEIGHT = 1.3  # politeness makes praise commoner than blame, so blame says more
_DOUBT, _DOUBT_PER_WORD = 3.0, 0.15  # neutral valence, so that one mild word gives a mild score
_STRONG = 6


@kernel
def _saturate(hits: int, words: int) -> float:
    """0 to 1. One hit gives about a half in a sentence, and little in an essay."""
    return hits / (hits + 0.75 + words / 40)


@kernel
def measure_sentiment(words: Array, vocabulary: Array, tally: Record, rating: float, signals: Record) -> None:
    praise, blame = float(tally.praise), float(tally.blame)
    sentence_praise = sentence_blame = 0.0
    weight = boost = 1.0
    negated = anger = fear = contempt = emotional = 0
    for word in words:
        entry = vocabulary[word.entry]
        if word.pause:
            negated, boost = 0, 1.0
            if word.pause == SENTENCE:
                praise, blame = praise + sentence_praise, blame + sentence_blame
                sentence_praise, sentence_blame, weight = 0.0, 0.0, 1.0
        valence = entry.negated_valence if negated else entry.valence
        if valence:
            shouted = word.capitals > 2
            strength = valence * weight * boost * (_BOOST if shouted else 1.0)
            sentence_praise += max(strength, 0.0)
            sentence_blame += max(-strength, 0.0)
            if not negated:
                anger += entry.classes & ANGER != 0
                fear += entry.classes & FEAR != 0
                contempt += entry.classes & CONTEMPT != 0
                emotional += abs(valence) >= _STRONG or entry.classes & (ANGER | FEAR | CONTEMPT) != 0
        boost = _BOOST if entry.classes & BOOSTER else 1.0
        negated = _NEGATION_REACH if entry.classes & NEGATION else 0 if valence else max(negated - 1, 0)
        if entry.classes & CONTRAST and weight == 1.0:
            sentence_praise *= _BEFORE_CONTRAST
            sentence_blame *= _BEFORE_CONTRAST
            negated, weight = 0, _AFTER_CONTRAST
    praise, blame = praise + sentence_praise, (blame + sentence_blame) * _BLAME_WEIGHT

    sentiment = (praise - blame) / (praise + blame + _DOUBT + _DOUBT_PER_WORD * len(words))
    feeling = (praise + blame) * (1 + 0.15 * min(tally.exclamations, 4))
    signals.text_sentiment = sentiment
    signals.text_intensity = feeling / (feeling + 6 + 0.75 * len(words))
    opposition = sentiment * (3 - rating) / 2
    signals.text_rating_mismatch = 0.0 if opposition <= 0 else opposition  # keeps the NaN of a missing rating
    if len(words):
        signals.text_anger = _saturate(anger, len(words))
        signals.text_fear = _saturate(fear, len(words))
        signals.text_contempt = _saturate(contempt, len(words))
        signals.text_emotion = emotional / len(words)
