"""Translation, paraphrase and sentence vectors by a neural model, from the `neural` extra."""

import re
from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from detector.arrays.kernels import Array
from detector.drill.disguises import SENTENCE_BREAK
from detector.errors import UserError
from detector.safetext import printable

if TYPE_CHECKING:
    from detector.drill.methods import Draft

_PIVOTS = ("English", "German", "French", "Spanish")
_BATCH = 12
_PREAMBLE = re.compile(r"\A\s*(?:Sure|Here)\b[^\n]{0,120}:\n")
_LONGEST_PROMPT = 3000
_ROLE = (
    "You rewrite texts. Keep the meaning and the point of view. Answer with the new text and nothing else."
)


def _load(name: str, option: str, generates: bool) -> tuple[Any, Any]:
    """Only safetensors weights are read, and no code that comes with a model is run."""
    try:
        import torch
        import transformers
    except ImportError:
        raise UserError(f"{option} needs PyTorch: in a clone, pip install '.[neural]'") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        writer = (
            transformers.AutoModelForSeq2SeqLM
            if config.is_encoder_decoder
            else transformers.AutoModelForCausalLM
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if generates and not (config.is_encoder_decoder or tokenizer.chat_template):
            raise ValueError("it takes no instructions; choose a chat model, or one like Flan-T5")
        model = (writer if generates else transformers.AutoModel).from_pretrained(
            name, use_safetensors=True, trust_remote_code=False
        )
    except Exception as error:  # the hub, the tokenizer and the weights each have errors of their own
        cause = printable(str(error).strip().partition("\n")[0], 300)
        raise UserError(f"{option}: cannot use `{name}`, from the hub or as a folder: {cause}") from None
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()


def _batches(texts: Sequence[str]) -> list[list[int]]:
    """Places of texts of like length, which need little padding."""
    order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
    return [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]


class SentenceEncoder:
    """The mean of a sentence-transformers model's token vectors."""

    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = _load(name, "--encoder", generates=False)

    def __call__(self, texts: Sequence[str]) -> Array:
        import torch

        vectors = np.empty((len(texts), self._model.config.hidden_size), np.float32)
        for places in _batches(texts):
            inputs = self._tokenizer(
                [texts[at] for at in places],
                padding=True,
                truncation=True,
                max_length=512,
                return_tensors="pt",
            ).to(self._model.device)
            with torch.inference_mode():
                tokens = self._model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            vectors[places] = tokens.sum(dim=1).float().cpu().numpy()
        return vectors


class Rewriter:
    """A model that follows instructions. It samples, so that the copies of a campaign differ."""

    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = _load(name, "--rewriter", generates=True)
        self._chats = not self._model.config.is_encoder_decoder
        self._tokenizer.padding_side = "left" if self._chats else "right"

    def paraphrase(self, drafts: Sequence[Draft], random: Random) -> list[str]:
        order = "Say this in other words, in the same language" if self._chats else "Paraphrase this sentence"
        return self._follow([(order, text) for text, _ in drafts], random)

    def round_trip(self, drafts: Sequence[Draft], random: Random) -> list[str]:
        owns = [setting.language.name if setting.language else "English" for _, setting in drafts]
        pivots = [random.choice([pivot for pivot in _PIVOTS if pivot != own]) for own in owns]
        texts = [text for text, _ in drafts]
        for sources, targets in ((owns, pivots), (pivots, owns)):
            orders = [f"Translate {old} to {new}" for old, new in zip(sources, targets, strict=True)]
            texts = self._follow(list(zip(orders, texts, strict=True)), random)
        return texts

    def _follow(self, tasks: Sequence[tuple[str, str]], random: Random) -> list[str]:
        """Models that do not chat were taught on sentences, and drop the rest of a paragraph."""
        import torch

        torch.manual_seed(random.getrandbits(32))
        pieces = [
            (task, order, piece[:_LONGEST_PROMPT])
            for task, (order, text) in enumerate(tasks)
            for piece in ([text] if self._chats else SENTENCE_BREAK.split(text))
            if piece.strip()
        ]
        prompts = [self._prompt(order, piece) for _, order, piece in pieces]
        answers: dict[int, str] = {}
        for places in _batches(prompts):
            longest = max(len(self._tokenizer.tokenize(pieces[at][2])) for at in places)
            answers |= dict(zip(places, self._generate([prompts[at] for at in places], longest), strict=True))
        texts = [""] * len(tasks)
        for at, (task, _, piece) in enumerate(pieces):
            texts[task] += f" {_PREAMBLE.sub('', answers[at]).strip() or piece}"
        return [text.strip() for text in texts]

    def _prompt(self, order: str, text: str) -> str:
        if not self._chats:
            return f"{order}: {text}"
        chat = [{"role": "system", "content": _ROLE}, {"role": "user", "content": f"{order}:\n\n{text}"}]
        return str(self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))

    def _generate(self, prompts: list[str], longest: int) -> list[str]:
        inputs = self._tokenizer(
            prompts, padding=True, add_special_tokens=not self._chats, return_tensors="pt"
        )
        tokens = self._model.generate(
            **inputs.to(self._model.device),
            do_sample=True,
            temperature=0.7,
            top_p=0.9,
            max_new_tokens=2 * longest + 10,
            pad_token_id=self._tokenizer.pad_token_id,
        )
        start = inputs["input_ids"].shape[1] if self._chats else 0
        return list(self._tokenizer.batch_decode(tokens[:, start:], skip_special_tokens=True))
