# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.distributions import Categorical

torch.manual_seed(17)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
class Thermostat:
    def reset(self):
        self.temp = float(torch.randn(()))
        return self.observe()

    def observe(self):
        return torch.tensor([self.temp, abs(self.temp)], device=device)

    def step(self, action):
        self.temp += 0.3 * (action - 1)
        return self.observe(), -abs(self.temp)

policy = nn.Sequential(nn.Linear(2, 12), nn.Tanh(), nn.Linear(12, 3)).to(device)
opt = torch.optim.Adam(policy.parameters(), lr=0.01)

# %%
def play(env, horizon=7):
    obs, log_probs, rewards = env.reset(), [], []
    for _ in range(horizon):
        dist = Categorical(logits=policy(obs))
        action = dist.sample()
        log_probs.append(dist.log_prob(action))
        obs, reward = env.step(action.item())
        rewards.append(reward)
    return log_probs, rewards

def policy_loss(log_probs, rewards):
    returns = torch.tensor(rewards, device=device).flip(0).cumsum(0).flip(0)
    chosen = torch.tensor(log_probs, device=device)
    return -(chosen * (returns - returns.mean())).sum()

# %%
room = Thermostat()
for episode in range(5):
    loss = policy_loss(*play(room))
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
