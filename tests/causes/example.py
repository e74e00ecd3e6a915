"""A rule's examples are tiny notebooks that really run. A line of `---` separates their cells."""

import textwrap
from dataclasses import dataclass, field

PRELUDE = """
import random
import numpy as np, pandas as pd, torch, transformers as hf
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset, TensorDataset
torch.manual_seed(0); random.seed(0); np.random.seed(0)
SMALL = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
def bert_tokenizer(words):
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    if hf.__version__ >= "5":
        return hf.BertTokenizer(vocab={word: at for at, word in enumerate(specials + words.split())})
    with open("vocab.txt", "w") as file:
        print(*specials, *words.split(), sep="\\n", file=file)
    return hf.BertTokenizerFast("vocab.txt")
"""


@dataclass
class Example:
    rule: str
    name: str
    code: str
    gpu: bool = field(default=False, kw_only=True)

    @property
    def cells(self):
        return [cell.strip("\n") for cell in textwrap.dedent(self.code).split("\n---\n")]


@dataclass
class Fires(Example):
    says: str  # somewhere on the card
    blames: str  # in the first origin's line
    patched: str | None  # in the patched cell; None where there must be no patch
    needs_rerun: bool = False


@dataclass
class Quiet(Example):
    """A similar error with another cause."""
