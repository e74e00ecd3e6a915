# %%
import numpy as np
import torch
from torch import nn, optim
from torch.nn import functional as F
from torch.utils.data import DataLoader

torch.manual_seed(13)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

rng = np.random.default_rng(13)
t = np.linspace(-1, 1, 40)
beats = np.stack([np.exp(-((t - c) / 0.15) ** 2) * 900 + rng.uniform(0, 120, 40) for c in rng.uniform(-0.4, 0.4, 48)])
# %%
def to_unit(a):
    return (a - a.min()) / (a.max() - a.min())

def centre(a):
    return (a - 0.5) / 0.5

data = beats
for transform in (to_unit, centre):
    data = transform(data)
beat_loader = DataLoader(torch.from_numpy(data).float(), batch_size=12, shuffle=True)
# %%
class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode = nn.Linear(40, 6)
        self.decode = nn.Sequential(nn.Linear(3, 40), nn.Sigmoid())

    def forward(self, x):
        mu, logvar = self.encode(x).chunk(2, dim=1)
        return self.decode(mu + torch.randn_like(mu) * (logvar / 2).exp()), mu, logvar

def elbo(recon, x, mu, logvar):
    fit = F.binary_cross_entropy(recon, x, reduction="sum")
    return fit - 0.5 * torch.sum(1 + logvar - mu ** 2 - logvar.exp())

vae = VAE().to(device)
optimizer = optim.Adam(vae.parameters(), lr=1e-2)
# %%
for epoch in range(3):
    for x in beat_loader:
        x = x.to(device)
        recon, mu, logvar = vae(x)
        loss = elbo(recon, x, mu, logvar)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print("epoch", epoch, "loss", loss.item() / len(x))
