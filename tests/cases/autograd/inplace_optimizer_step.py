# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
torch.manual_seed(19)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
replay = {"obs": torch.randn(64, 7), "act": torch.rand(64, 2), "ret": torch.randn(64, 1)}

def mlp(n_in, n_out):
    return nn.Sequential(nn.Linear(n_in, 20), nn.ReLU(), nn.Linear(20, n_out)).to(device)

actor, critic = mlp(7, 2), mlp(9, 1)
actor_opt = torch.optim.Adam(actor.parameters(), lr=1e-3)
critic_opt = torch.optim.Adam(critic.parameters(), lr=1e-3)
# %%
def q_value(obs, act):
    return critic(torch.cat([obs, act], dim=1))

def update(obs, act, ret):
    critic_loss = F.mse_loss(q_value(obs, act), ret)
    actor_loss = -q_value(obs, actor(obs).tanh()).mean()

    critic_opt.zero_grad()
    critic_loss.backward()
    critic_opt.step()

    actor_opt.zero_grad()
    actor_loss.backward()
    actor_opt.step()
    return critic_loss.item(), actor_loss.item()
# %%
for it in range(5):
    rows = torch.randperm(64)[:16]
    print(update(**{k: v[rows].to(device) for k, v in replay.items()}))
