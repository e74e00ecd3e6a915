# %%
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(1337)
device = "cuda" if torch.cuda.is_available() else "cpu"

@dataclass
class GPTConfig:
    block_size: int = 48
    vocab_size: int = 88
    n_layer: int = 1
    n_head: int = 2
    n_embd: int = 16
# %%
class GPT(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.transformer = nn.ModuleDict(dict(
            wte=nn.Embedding(config.vocab_size, config.n_embd),
            wpe=nn.Embedding(config.block_size, config.n_embd),
            h=nn.ModuleList(nn.TransformerEncoderLayer(config.n_embd, config.n_head, 32, 0.0, batch_first=True, norm_first=True)
                            for _ in range(config.n_layer)),
        ))
        self.lm_head = nn.Linear(config.n_embd, config.vocab_size, bias=False)

    def forward(self, idx):
        t = idx.size(1)
        pos = torch.arange(t, device=idx.device)
        x = self.transformer.wte(idx) + self.transformer.wpe(pos)
        causal = torch.ones(t, t, dtype=torch.bool, device=idx.device).triu(1)
        for block in self.transformer.h:
            x = block(x, src_mask=causal)
        return self.lm_head(x)

model = GPT(GPTConfig(block_size=32)).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
# %%
notes = (40 + torch.randint(-2, 3, (400,)).cumsum(0)) % 88
for it in range(4):
    starts = torch.randint(len(notes) - 33, (4,))
    chunk = torch.stack([notes[s:s + 33] for s in starts]).to(device)
    loss = F.cross_entropy(model(chunk[:, :-1]).transpose(1, 2), chunk[:, 1:])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
# %%
@torch.no_grad()
def sample(model, idx, steps, temperature=0.9):
    for _ in range(steps):
        idx_cond = idx[:, -GPTConfig.block_size:]
        probs = F.softmax(model(idx_cond)[:, -1] / temperature, dim=-1)
        idx = torch.cat([idx, torch.multinomial(probs, 1)], dim=1)
    return idx
# %%
melody = sample(model, notes[None, :8].to(device), steps=56)
print(melody[0].tolist())
