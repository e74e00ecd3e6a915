# %%
import math
import random

import torch
import torch.nn as nn
from torch.nn import functional as F

batch_size = 12
block_size = 24
max_iters = 60
eval_interval = 20
eval_iters = 3
learning_rate = 8e-3
n_embd = 32
n_head = 4
n_layer = 2
dropout = 0.05
device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(1337)
# %%
# stands in for the download
poet = random.Random(19)
who = ["The little cat", "A sleepy owl", "My old goat", "The silver fish"]
does = ["sings to", "runs from", "dreams of", "waits for"]
whom = ["the moon", "the miller", "a paper boat", "the morning rain"]
with open("rhymes.txt", "w", encoding="utf-8") as page:
    page.writelines(f"{poet.choice(who)} {poet.choice(does)} {poet.choice(whom)}.\n" for _ in range(260))
# %%
with open("rhymes.txt", encoding="utf-8") as f:
    text = f.read()
chars = sorted(set(text))
vocab_size = len(chars)
char_to_id = {ch: i for i, ch in enumerate(chars)}
stream = torch.tensor([char_to_id[ch] for ch in text], dtype=torch.long)
boundary = int(0.9 * len(stream))
corpus = {"train": stream[:boundary], "val": stream[boundary:]}


def sample_batch(split):
    source = corpus[split]
    starts = torch.randint(len(source) - block_size, (batch_size, 1))
    positions = starts + torch.arange(block_size)
    return source[positions].to(device), source[positions + 1].to(device)
# %%
class CausalAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(n_embd, 3 * n_embd, bias=False)
        self.proj = nn.Linear(n_embd, n_embd)
        self.drop = nn.Dropout(dropout)
        self.register_buffer("future", torch.triu(torch.ones(block_size, block_size), diagonal=1).bool())

    def forward(self, x):
        B, T, C = x.shape
        q, k, v = (t.view(B, T, n_head, C // n_head).transpose(1, 2) for t in self.qkv(x).chunk(3, dim=-1))
        scores = q @ k.transpose(-2, -1) / math.sqrt(C // n_head)
        scores = scores.masked_fill(self.future[:T, :T], float("-inf"))
        mixed = self.drop(F.softmax(scores, dim=-1)) @ v
        return self.proj(mixed.transpose(1, 2).reshape(B, T, C))


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1 = nn.LayerNorm(n_embd)
        self.attention = CausalAttention()
        self.norm2 = nn.LayerNorm(n_embd)
        self.mlp = nn.Sequential(nn.Linear(n_embd, 2 * n_embd), nn.GELU(), nn.Linear(2 * n_embd, n_embd))

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))
# %%
class CharModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.tok = nn.Embedding(vocab_size, n_embd)
        self.pos = nn.Parameter(0.1 * torch.randn(1, block_size, n_embd))
        self.layers = nn.Sequential(*[Layer() for _ in range(n_layer)])
        self.norm = nn.LayerNorm(n_embd)
        self.lm_head = nn.Linear(n_embd, vocab_size)

    def forward(self, idx, targets=None):
        x = self.tok(idx) + self.pos[:, :idx.size(1)]
        logits = self.lm_head(self.norm(self.layers(x)))
        if targets is None:
            return logits, None
        return logits, F.cross_entropy(logits.transpose(1, 2), targets)


model = CharModel().to(device)
print(sum(p.numel() for p in model.parameters()), "parameters")
# %%
def lr_at(it, warmup=5):
    if it < warmup:
        return learning_rate * (it + 1) / warmup
    return learning_rate * (0.55 + 0.45 * math.cos(math.pi * (it - warmup) / (max_iters - warmup)))


@torch.no_grad()
def measure():
    model.eval()
    result = {s: sum(model(*sample_batch(s))[1].item() for _ in range(eval_iters)) / eval_iters for s in corpus}
    model.train()
    return result


optimizer = torch.optim.AdamW(model.parameters(), lr=learning_rate, betas=(0.9, 0.95))
for it in range(max_iters):
    for group in optimizer.param_groups:
        group["lr"] = lr_at(it)
    xb, yb = sample_batch("train")
    _, loss = model(xb, yb)
    optimizer.zero_grad(set_to_none=True)
    loss.backward()
    optimizer.step()
    if (it + 1) % eval_interval == 0:
        now = measure()
        print(f"iter {it + 1}: train {now['train']:.3f}, val {now['val']:.3f}")
# %%
model.eval()
out = torch.tensor([[char_to_id[ch] for ch in "The "]], device=device)
with torch.no_grad():
    for _ in range(50):
        logits, _ = model(out[:, -block_size:])
        probs = F.softmax(logits[:, -1] / 0.6, dim=-1)
        out = torch.cat([out, torch.multinomial(probs, 1)], dim=1)
print(repr("".join(chars[i] for i in out[0].tolist())))
