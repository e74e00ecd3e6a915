# %%
from enum import IntEnum

import numpy as np
import torch
import yaml
from torch import nn

rng = np.random.default_rng(5)
torch.manual_seed(5)
device = "cuda" if torch.cuda.is_available() else "cpu"

cfg = yaml.safe_load("""
env:
  size: 5
  episodes: 12
policy:
  obs_dim: 5
  hidden_sizes: [32, 32]
  n_actions: 4
train:
  batch_size: 16
  updates: 10
  lr: 0.003
""")
# %%
Action = IntEnum("Action", ["LEFT", "RIGHT", "UP", "DOWN", "PICKUP", "DROP"], start=0)
MOVES = {Action.LEFT: (-1, 0), Action.RIGHT: (1, 0), Action.UP: (0, -1), Action.DOWN: (0, 1)}

def expert(pos, goal, carrying):
    dx, dy = goal - pos
    if dx:
        return Action.RIGHT if dx > 0 else Action.LEFT
    if dy:
        return Action.DOWN if dy > 0 else Action.UP
    return Action.DROP if carrying else Action.PICKUP

def collect_demos(size, episodes):
    observations, actions = [], []
    for _ in range(episodes):
        pos = rng.integers(size, size=2)
        for carrying in (0, 1):
            goal, action = rng.integers(size, size=2), Action.LEFT
            while action in MOVES:
                action = expert(pos, goal, carrying)
                observations.append([*(pos / size), *(goal / size), carrying])
                actions.append(int(action))
                pos = pos + MOVES.get(action, (0, 0))
    return {"obs": np.array(observations, dtype=np.float32), "act": np.array(actions)}

demos = collect_demos(**cfg["env"])
# %%
def mlp(sizes):
    layers = []
    for n_in, n_out in zip(sizes, sizes[1:]):
        layers += [nn.Linear(n_in, n_out), nn.Tanh()]
    return nn.Sequential(*layers[:-1])

class BCAgent:
    def __init__(self, obs_dim, hidden_sizes, n_actions, lr):
        self.pi = mlp([obs_dim, *hidden_sizes, n_actions]).to(device)
        self.optimizer = torch.optim.Adam(self.pi.parameters(), lr=lr)

    def update(self, obs, act):
        logp = self.pi(torch.as_tensor(obs, device=device)).log_softmax(-1)
        loss = nn.functional.nll_loss(logp, torch.as_tensor(act, device=device))
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

agent = BCAgent(**cfg["policy"], lr=cfg["train"]["lr"])
# %%
for update in range(cfg["train"]["updates"]):
    rows = rng.choice(len(demos["act"]), cfg["train"]["batch_size"])
    print(update, agent.update(demos["obs"][rows], demos["act"][rows]))
