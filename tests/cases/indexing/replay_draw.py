# %%
import random

import torch
from torch import nn

random.seed(2)
torch.manual_seed(2)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# %%
class Memory:
    def __init__(self, capacity, width):
        self.states = torch.zeros(capacity, width, device=device)
        self.moves = torch.zeros(capacity, dtype=torch.long, device=device)
        self.rewards = torch.zeros(capacity, device=device)
        self.capacity, self.cursor, self.size = capacity, 0, 0

    def push(self, state, move, reward):
        self.states[self.cursor], self.moves[self.cursor], self.rewards[self.cursor] = state, move, reward
        self.cursor = (self.cursor + 1) % self.capacity
        self.size = min(self.size + 1, self.capacity)

    def sample(self, n):
        slots = torch.tensor([random.randint(0, self.size) for _ in range(n)], device=device)
        return self.states[slots], self.moves[slots], self.rewards[slots]

def thermostat_step(state, move):
    return -abs(state[0].item() + 0.3 * (move - 1))
# %%
memory = Memory(120, 3)
q = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 3)).to(device)
opt = torch.optim.Adam(q.parameters(), lr=1e-2)

def learn():
    states, moves, rewards = memory.sample(24)
    loss = nn.functional.smooth_l1_loss(q(states).gather(1, moves[:, None]).squeeze(1), rewards)
    opt.zero_grad()
    loss.backward()
    opt.step()
    return loss.item()
# %%
errors = []
for t in range(240):
    state, move = torch.randn(3), random.randint(0, 2)
    memory.push(state.to(device), move, thermostat_step(state, move))
    if t >= 40 and t % 4 == 0:
        errors.append(learn())
