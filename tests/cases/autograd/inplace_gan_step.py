# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(21)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
hp = {"noise": 5, "hours": 24, "batch": 18, "lr": 2e-3}
hours = torch.linspace(0, 6.28, hp["hours"])
demand = (hours.sin() + 0.1 * torch.randn(108, hp["hours"])).to(device)

forger = nn.Sequential(nn.Linear(hp["noise"], 30), nn.ReLU(), nn.Linear(30, hp["hours"])).to(device)
critic = nn.Sequential(nn.Linear(hp["hours"], 17), nn.LeakyReLU(0.2, inplace=True), nn.Linear(17, 1)).to(device)
opt_g = torch.optim.Adam(forger.parameters(), lr=hp["lr"])
opt_d = torch.optim.Adam(critic.parameters(), lr=hp["lr"])

# %%
def adversarial_step(real):
    fake = forger(torch.randn(len(real), hp["noise"], device=device))
    d_loss = F.softplus(-critic(real)).mean() + F.softplus(critic(fake.detach())).mean()
    g_loss = F.softplus(-critic(fake)).mean()

    opt_d.zero_grad()
    d_loss.backward()
    opt_d.step()

    opt_g.zero_grad()
    g_loss.backward()
    opt_g.step()
    return d_loss.item(), g_loss.item()

# %%
log = [adversarial_step(real) for real in demand.split(hp["batch"])]
print(log[-1])
