# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(15)
device = "cuda" if torch.cuda.is_available() else "cpu"

text = "a stitch in time saves nine and many hands make light work. " * 40
alphabet = sorted(set(text))
stream = torch.tensor([alphabet.index(c) for c in text], device=device)
data = stream[: len(stream) // 16 * 16].view(16, -1).T.contiguous()  # time, batch


class CharLM(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(len(alphabet), 32)
        nn.init.normal_(self.embed.weight, std=0.3)
        self.rnn = nn.LSTM(32, 32)
        self.out = nn.Linear(32, len(alphabet))
        self.out.weight = self.embed.weight

    def forward(self, tokens, state):
        hidden, state = self.rnn(self.embed(tokens), state)
        return self.out(hidden), state


model = CharLM().to(device)
# %%
losses = []
for epoch in range(8):
    state = None
    for start in range(0, len(data) - 1, 16):
        window = data[start : start + 17]
        logits, state = model(window[:-1], state)
        state = tuple(s.detach() for s in state)
        loss = F.cross_entropy(logits.flatten(0, 1), window[1:].flatten())
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        for p in model.parameters():
            p.data.add_(p.grad, alpha=-2.0)
        losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
