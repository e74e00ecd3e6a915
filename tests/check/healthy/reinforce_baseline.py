# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(11)
device = "cuda" if torch.cuda.is_available() else "cpu"

actor = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 2), nn.Softmax(-1)).to(device)
baseline = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 1)).to(device)
opt_actor = torch.optim.Adam(actor.parameters(), lr=2e-2)
opt_baseline = torch.optim.Adam(baseline.parameters(), lr=2e-2)
# %%
history = []
for episode in range(50):
    position = 2 * torch.rand(32, 1, device=device) - 1
    log_probs, values, rewards = [], [], []
    for t in range(6):
        choice = torch.distributions.Categorical(actor(position))
        action = choice.sample()
        log_probs.append(choice.log_prob(action))
        values.append(baseline(torch.cat([position, torch.full_like(position, t / 6)], 1)).squeeze(1))
        position = position + 0.2 * (2 * action[:, None] - 1)
        rewards.append(-position.abs().squeeze(1))
    returns = torch.stack(rewards).flip(0).cumsum(0).flip(0)
    values = torch.stack(values)
    loss = -(torch.stack(log_probs) * (returns - values.detach())).mean() + F.mse_loss(values, returns)
    opt_actor.zero_grad()
    opt_baseline.zero_grad()
    loss.backward()
    opt_actor.step()
    opt_baseline.step()
    history.append(returns[0].mean().item())
print("return", history[0], "->", history[-1])
