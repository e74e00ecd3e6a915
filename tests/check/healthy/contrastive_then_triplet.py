# %%
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(7)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
loader = DataLoader(TensorDataset(X[:1400], y[:1400]), batch_size=64, shuffle=True)
# %%
encoder = nn.Sequential(nn.Linear(64, 48), nn.ReLU(), nn.Linear(48, 16)).to(device)
log_scale = nn.Parameter(torch.tensor(2.0, device=device))
optimizer = torch.optim.Adam([*encoder.parameters(), log_scale], lr=5e-3)


def embed(x):
    return F.normalize(encoder(x), dim=1)
# %%
for epoch in range(2):
    for xb, _ in loader:
        xb = xb.to(device)
        logits = log_scale.exp() * embed(F.dropout(xb, 0.1)) @ embed(F.dropout(xb, 0.1)).T
        match = torch.arange(len(xb), device=device)
        loss = (F.cross_entropy(logits, match) + F.cross_entropy(logits.T, match)) / 2
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
# %%
optimizer = torch.optim.Adam(encoder.parameters(), lr=3e-3)
losses = []
for epoch in range(4):
    for xb, yb in loader:
        z, yb = embed(xb.to(device)), yb.to(device)
        with torch.no_grad():
            distance, same = torch.cdist(z, z), yb[:, None] == yb[None]
            positive = distance.masked_fill(~same, -1).argmax(1)
            negative = distance.masked_fill(same, float("inf")).argmin(1)
        loss = F.triplet_margin_loss(z, z[positive], z[negative], margin=0.2)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
