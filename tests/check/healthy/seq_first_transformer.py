# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(16)
device = "cuda" if torch.cuda.is_available() else "cpu"

PAD, BOS = 0, 1


def make_batch(n=12):
    source = torch.randint(2, 12, (12, n), device=device)  # time, batch
    length = torch.randint(6, 13, (n,), device=device)
    source = source.masked_fill(torch.arange(12, device=device)[:, None] >= length, PAD)
    return source, torch.cat([torch.full_like(source[:1], BOS), source])


class Copier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(12, 32, padding_idx=PAD)
        self.position = nn.Parameter(torch.randn(12, 1, 32))
        self.core = nn.Transformer(32, 4, 1, 1, 64, dropout=0.05)
        self.out = nn.Linear(32, 12)

    def forward(self, source, prefix):
        future = torch.ones(len(prefix), len(prefix), dtype=torch.bool, device=prefix.device).triu(1)
        padding = (source == PAD).T
        return self.out(self.core(self.embed(source) + self.position, self.embed(prefix) + self.position, tgt_mask=future, src_key_padding_mask=padding, memory_key_padding_mask=padding))


model = Copier().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
# %%
losses = []
for epoch in range(4):
    for _ in range(20):
        source, target = make_batch()
        loss = F.cross_entropy(model(source, target[:-1]).permute(1, 2, 0), target[1:].T, ignore_index=PAD)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
