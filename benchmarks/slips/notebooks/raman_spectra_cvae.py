# %%
# Conditional VAE for Raman spectra of three minerals
import numpy as np
import torch
import torch.distributions as dist
import torch.nn as nn
import torch.nn.functional as F

hp = dict(latent=3, hidden=48, epochs=14, batch=64, warmup=5, noise=0.1)
torch.manual_seed(55)
split_rng = np.random.default_rng(55)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
lab = np.random.default_rng(2)
shift = np.linspace(0, 1, 48)
mineral = lab.integers(0, 3, 320)
peaks = np.array([[0.2, 0.6], [0.35, 0.8], [0.5, 0.7]])[mineral] + lab.normal(0, 0.015, (320, 1))
lines = np.exp(-((shift - peaks[..., None]) / 0.04) ** 2) * lab.uniform(400, 900, (320, 2, 1))
np.save("counts.npy", lab.poisson(lines.sum(1) + 40))
np.save("mineral.npy", mineral)
# %%
counts = np.load("counts.npy").astype("float32")
spectra = torch.as_tensor(counts / counts.max(axis=1, keepdims=True), device=device)
kinds = torch.as_tensor(np.load("mineral.npy"), dtype=torch.long, device=device)
shuffled = torch.as_tensor(split_rng.permutation(len(spectra)), device=device)
tr, te = shuffled[:256], shuffled[256:]
n_bins, n_kinds = spectra.shape[1], int(kinds.max()) + 1
print(n_bins, "bins;", torch.bincount(kinds[tr]).tolist(), "training spectra by mineral")
# %%
class CVAE(nn.Module):
    def __init__(self, latent, hidden):
        super().__init__()
        self.enc = nn.Sequential(nn.Linear(n_bins + n_kinds, hidden), nn.Tanh(), nn.Linear(hidden, 2 * latent))
        self.dec = nn.Sequential(nn.Linear(latent + n_kinds, hidden), nn.ReLU(), nn.Linear(hidden, n_bins))

    def decode(self, z, kind):
        return self.dec(torch.cat([z, F.one_hot(kind, n_kinds).to(z.dtype)], -1))

    def forward(self, x, kind):
        loc, raw_scale = self.enc(torch.cat([x, F.one_hot(kind, n_kinds).to(x.dtype)], -1)).chunk(2, -1)
        q = dist.Normal(loc, F.softplus(raw_scale) + 1e-4)
        prior = dist.Normal(torch.zeros_like(loc), torch.ones_like(loc))
        p_x = dist.Normal(self.decode(q.rsample(), kind), hp["noise"])
        return -p_x.log_prob(x).sum(-1).mean(), dist.kl_divergence(q, prior).sum(-1).mean()


vae = CVAE(hp["latent"], hp["hidden"]).to(device)
opt = torch.optim.Adam(vae.parameters(), lr=1e-2)
# %%
# The likelihood is a density, so the reconstruction term can go below zero.
for epoch in range(hp["epochs"]):
    beta = min(1.0, (epoch + 1) / hp["warmup"])
    vae.train()
    terms = []
    for rows in tr[torch.randperm(len(tr), device=device)].split(hp["batch"]):
        rec, kl = vae(spectra[rows], kinds[rows])
        opt.zero_grad()
        (rec + beta * kl).backward()
        opt.step()
        terms.append((rec.item(), kl.item()))
    if epoch % 3 == 0:
        print("epoch {:2d}  beta {:.1f}  rec {:.1f}  kl {:.2f}".format(epoch, beta, *np.mean(terms, axis=0)))
# %%
vae.eval()
with torch.no_grad():
    rec, kl = vae(spectra[te], kinds[te])
    wanted = torch.arange(n_kinds, device=device).repeat_interleave(20)
    drawn = vae.decode(torch.randn(len(wanted), hp["latent"], device=device), wanted)
print(f"held-out ELBO {-(rec + kl).item():.2f} nats")

templates = torch.stack([spectra[te][kinds[te] == k].mean(0) for k in range(n_kinds)])
matched = torch.cdist(drawn, templates).argmin(1) == wanted
print(f"{matched.float().mean().item():.0%} of samples are nearest to the mineral asked for")
np.save("generated_spectra.npy", drawn.cpu().numpy())
