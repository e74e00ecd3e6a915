# %%
"""Contrastive pre-training on fabric swatches, then a linear probe."""
from types import SimpleNamespace

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

args = SimpleNamespace(seed=0, tau=0.3, batch=32, epochs=5, crop=12, lr=0.05)
torch.manual_seed(args.seed)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
rs = np.random.RandomState(3)
yy, xx = np.mgrid[:16, :16]
weave = rs.randint(0, 3, 176)
swatches = []
for kind in weave:
    wave = np.sin([xx, yy, xx + yy][kind] * rs.uniform(0.8, 1.6) + rs.uniform(0, 6))
    swatches.append(128 + 60 * wave + rs.normal(0, 30, (16, 16)))
np.save("swatches.npy", np.clip(swatches, 0, 255).astype(np.uint8))
np.save("weave.npy", weave)
# %%
images = torch.from_numpy(np.load("swatches.npy")).float()[:, None] / 255
labels = np.load("weave.npy")
n_train = 128
mu, sigma = images[:n_train].mean(), images[:n_train].std()
x_train = (images[:n_train] - mu) / sigma
x_test = (images[n_train:] - mu) / sigma
y_train, y_test = labels[:n_train], labels[n_train:]


def augment(x):
    corners = torch.randint(0, x.size(-1) - args.crop + 1, (len(x), 2)).tolist()
    x = torch.stack([im[:, t:t + args.crop, l:l + args.crop] for im, (t, l) in zip(x, corners)])
    gain = torch.empty(len(x), 1, 1, 1, device=x.device).uniform_(0.6, 1.4)
    return gain * x + 0.2 * torch.randn_like(x)
# %%
def conv_bn(cin, cout):
    return nn.Sequential(nn.Conv2d(cin, cout, 3, 2, 1, bias=False), nn.BatchNorm2d(cout), nn.ReLU(inplace=True))


encoder = nn.Sequential(conv_bn(1, 8), conv_bn(8, 24), nn.AdaptiveAvgPool2d(1), nn.Flatten()).to(device)
projector = nn.Sequential(nn.Linear(24, 24), nn.ReLU(), nn.Linear(24, 12)).to(device)


def nt_xent(z, tau):
    """Rows i and i + N of z are two views of the same swatch."""
    z = F.normalize(z, dim=1)
    own = torch.eye(len(z), dtype=torch.bool, device=z.device)
    sim = (z @ z.T / tau).masked_fill(own, float("-inf"))
    partner = torch.arange(len(z), device=z.device).roll(len(z) // 2)
    return F.cross_entropy(sim, partner)
# %%
params = [*encoder.parameters(), *projector.parameters()]
sgd = torch.optim.SGD(params, lr=args.lr, momentum=0.9, weight_decay=1e-4)
cosine = torch.optim.lr_scheduler.CosineAnnealingLR(sgd, T_max=args.epochs)
encoder.train()
projector.train()
for ep in range(args.epochs):
    batches = torch.randperm(n_train).split(args.batch)
    total = 0.0
    for idx in batches:
        x = x_train[idx].to(device)
        loss = nt_xent(projector(encoder(torch.cat([augment(x), augment(x)]))), args.tau)
        sgd.zero_grad()
        loss.backward()
        sgd.step()
        total += loss.item()
    cosine.step()
    print(f"[{ep}] nt-xent={total / len(batches):.3f}")
# %%
encoder.eval()
with torch.inference_mode():
    h_train = encoder(x_train.to(device)).cpu().numpy()
    h_test = encoder(x_test.to(device)).cpu().numpy()
probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300)).fit(h_train[:30], y_train[:30])
print("linear probe with 30 labels:", probe.score(h_test, y_test))
