# %%
import random

import torch
import torch.nn as nn

random.seed(1)
torch.manual_seed(1)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# %%
class Memory:
    def __init__(self, capacity):
        self.capacity = capacity
        self.obs = torch.zeros(capacity, 4, device=device)
        self.reward = torch.zeros(capacity, device=device)
        self.written = 0

    def __len__(self):
        return min(self.written, self.capacity)

    def push(self, obs, reward):
        slot = self.written % self.capacity
        self.obs[slot], self.reward[slot] = obs, reward
        self.written += 1

    def sample(self, n):
        picks = [random.randint(0, len(self)) for _ in range(n)]
        picks = torch.tensor(picks, device=device)
        return self.obs[picks], self.reward[picks]
# %%
memory = Memory(capacity=150)
for t in range(200):  # warm up with a random thermostat
    state = torch.randn(4)
    memory.push(state, -state[0].abs())

critic = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1)).to(device)
optimizer = torch.optim.Adam(critic.parameters(), lr=1e-2)
# %%
for update in range(80):
    s, r = memory.sample(16)
    td = nn.functional.smooth_l1_loss(critic(s).flatten(), r)
    optimizer.zero_grad()
    td.backward()
    optimizer.step()
print("done", td.item())
