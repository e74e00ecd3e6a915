# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import math

torch.manual_seed(21)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
hp = {"pitches": 48, "d": 16, "max_notes": 64}
melodies = torch.randint(0, hp["pitches"], (28, 19))
# %%
def sinusoids(length, d):
    angle = torch.arange(length)[:, None] * torch.exp(torch.arange(0, d, 2) * -math.log(1e4) / d)
    return torch.stack([angle.sin(), angle.cos()], -1).flatten(1)

class BeatPosition(nn.Module):
    def __init__(self, d, max_notes):
        super().__init__()
        self.table = sinusoids(max_notes, d)

    def forward(self, x):
        return x + self.table[: x.size(1)]

class Composer(nn.Module):
    def __init__(self, pitches, d, max_notes):
        super().__init__()
        self.embed = nn.Sequential(nn.Embedding(pitches, d), BeatPosition(d, max_notes))
        self.mix = nn.Linear(d, d)
        self.next_pitch = nn.Linear(d, pitches)

    def forward(self, notes):
        return self.next_pitch(torch.tanh(self.mix(self.embed(notes)).cumsum(1)))

composer = Composer(**hp).to(device)
opt = torch.optim.AdamW(composer.parameters())
# %%
for bars in melodies.to(device).split(7):
    loss = F.cross_entropy(composer(bars[:, :-1]).transpose(1, 2), bars[:, 1:])
    opt.zero_grad()
    loss.backward()
    opt.step()
