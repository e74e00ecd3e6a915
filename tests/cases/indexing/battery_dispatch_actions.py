# %%
import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(3)
rng = np.random.default_rng(24)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
ACTIONS = [-1, 0, 1]  # discharge, idle, charge
prices = 40 + 15 * np.sin(np.arange(201) / 4) + rng.normal(0, 2, 201)
memory, level = [], 0.5
for t in range(200):
    action = ACTIONS[rng.integers(len(ACTIONS))]
    new_level = float(np.clip(level + 0.1 * action, 0, 1))
    reward = (level - new_level) * prices[t]
    memory.append(([level, prices[t] / 50], action, reward, [new_level, prices[t + 1] / 50]))
    level = new_level
# %%
q_net = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, len(ACTIONS))).to(device)
optimizer = torch.optim.Adam(q_net.parameters(), lr=1e-3)

def act(state):
    return ACTIONS[q_net(torch.tensor(state, dtype=torch.float32, device=device)).argmax().item()]
# %%
def td_loss(transitions, gamma=0.95):
    s, a, r, s2 = zip(*transitions)
    s, r, s2 = (torch.tensor(np.array(v), dtype=torch.float32, device=device) for v in (s, r, s2))
    a = torch.tensor(a, device=device)
    q = q_net(s).gather(1, a.unsqueeze(1)).squeeze(1)
    target = r + gamma * q_net(s2).max(1).values.detach()
    return F.smooth_l1_loss(q, target)
# %%
for update in range(10):
    loss = td_loss([memory[i] for i in rng.choice(len(memory), 32)])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item(), act([0.5, 1.0]))
