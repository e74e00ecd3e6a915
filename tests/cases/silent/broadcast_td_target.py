# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(119)
device = "cuda" if torch.cuda.is_available() else "cpu"

# Logged transitions of a short corridor: the walker moves right and is paid at the last cell.
cell = torch.arange(6).repeat(20)
state = F.one_hot(cell, 6).float().to(device)
next_state = F.one_hot((cell + 1).clamp(max=5), 6).float().to(device)
reward = (cell == 5).float().to(device)
done = (cell == 5).float().to(device)
GAMMA = 0.7
# %%
critic = nn.Sequential(nn.Linear(6, 24), nn.ReLU(), nn.Linear(24, 1)).to(device)
critic_opt = torch.optim.Adam(critic.parameters(), lr=1e-2)


def td_update(idx):
    with torch.no_grad():
        target = reward[idx] + GAMMA * (1 - done[idx]) * critic(next_state[idx]).squeeze(-1)
    value = critic(state[idx])
    td_error = target - value
    loss = td_error.pow(2).mean()
    critic_opt.zero_grad()
    loss.backward()
    critic_opt.step()
    return loss.item()
# %%
td_losses = [td_update(torch.randint(120, (32,))) for _ in range(200)]
print("values", critic(state[:6]).flatten().tolist())
