# %%
import random
from dataclasses import dataclass

import torch
from transformers import RobertaConfig, RobertaModel

random.seed(6)
torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"

AMINO = "ACDEFGHIKLMNPQRSTVWY"
proteins = {f"P{n:03d}": "".join(random.choices(AMINO, k=k)) for n, k in enumerate([21, 35, 18, 40, 133, 27, 90, 52])}
# %%
@dataclass
class ResidueTokenizer:
    max_length: int
    bos: int = 0
    pad: int = 1
    eos: int = 2

    def __call__(self, seqs):
        rows = [[self.bos, *(4 + AMINO.index(a) for a in s[: self.max_length - 2]), self.eos] for s in seqs]
        longest = max(len(r) for r in rows)
        ids = torch.tensor([r + [self.pad] * (longest - len(r)) for r in rows])
        return {"input_ids": ids.to(device), "attention_mask": (ids != self.pad).long().to(device)}
# %%
cfg = RobertaConfig(vocab_size=24, hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                    intermediate_size=32, max_position_embeddings=66)
encoder = RobertaModel(cfg).to(device).eval()
tokenize = ResidueTokenizer(max_length=cfg.max_position_embeddings)
# %%
names, vectors = list(proteins), []
with torch.inference_mode():
    for start in range(0, len(names), 4):
        inputs = tokenize([proteins[n] for n in names[start:start + 4]])
        vectors.append(encoder(**inputs).last_hidden_state[:, 0].cpu())
vectors = torch.cat(vectors)
vectors.shape
