# %%
import copy

import torch
from torch import nn

torch.manual_seed(19)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
DEFAULTS = {
    "data": {"board": 9, "games": 48, "stones": 20},
    "model": {"encoder": {"points": 81, "colours": 2, "width": 16}, "outcomes": 2},
    "optim": {"lr": 1e-3, "batch": 12},
}

def merged(base, override):
    out = copy.deepcopy(base)
    for key, value in override.items():
        out[key] = merged(out[key], value) if isinstance(value, dict) else value
    return out
# %%
class StoneEncoder(nn.Module):
    def __init__(self, points, colours, width):
        super().__init__()
        self.where = nn.Embedding(points, width)
        self.who = nn.Embedding(colours, width)

    def forward(self, spots, colours):
        return torch.tanh(self.where(spots) + self.who(colours)).mean(1)

class PolicyNet(nn.Module):
    def __init__(self, encoder, outcomes):
        super().__init__()
        self.encoder = StoneEncoder(**encoder)
        self.winner = nn.Linear(encoder["width"], outcomes)

    def forward(self, spots, colours):
        return self.winner(self.encoder(spots, colours))

def build(spec):
    return PolicyNet(**spec).to(device)

def load_games(board, games, stones):
    row, col = torch.randint(board, (2, games, stones))
    return row * board + col, torch.arange(stones).remainder(2).repeat(games, 1), torch.randint(2, (games,))
# %%
cfg = merged(DEFAULTS, {"data": {"board": 13, "stones": 30}, "optim": {"lr": 3e-3}})
policy = build(cfg["model"])
records = load_games(**cfg["data"])
opt = torch.optim.Adam(policy.parameters(), lr=cfg["optim"]["lr"])
# %%
losses = []
for spots, colours, won in zip(*(t.to(device).split(cfg["optim"]["batch"]) for t in records)):
    loss = nn.functional.cross_entropy(policy(spots, colours), won)
    opt.zero_grad()
    loss.backward()
    opt.step()
    losses.append(loss.item())
