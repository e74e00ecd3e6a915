# %%
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(25)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
loader = DataLoader(TensorDataset(X[:1400], y[:1400]), batch_size=64, shuffle=True)
# %%
model = nn.Sequential(nn.Linear(64, 48), nn.BatchNorm1d(48), nn.ReLU(), nn.Linear(48, 10)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)


def perturb(x, y, radius=0.05):
    model.eval()
    delta = torch.zeros_like(x, requires_grad=True)
    for _ in range(2):
        F.cross_entropy(model((x + delta).clamp(0, 1)), y).backward()
        delta.data = (delta + 0.03 * delta.grad.sign()).clamp(-radius, radius).detach()
        delta.grad.zero_()
    model.train()
    return (x + delta.detach()).clamp(0, 1)
# %%
losses = []
for epoch in range(3):
    for xb, yb in loader:
        xb, yb = xb.to(device), yb.to(device)
        loss = F.cross_entropy(model(perturb(xb, yb)), yb)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
# %%
model.eval().requires_grad_(False)
prototypes = torch.full((10, 64), 0.3, device=device, requires_grad=True)
pixel_optimizer = torch.optim.Adam([prototypes], lr=0.03)
for step in range(40):
    pixel_optimizer.zero_grad()
    (F.cross_entropy(model(prototypes), torch.arange(10, device=device)) + 0.1 * prototypes.square().mean()).backward()
    pixel_optimizer.step()
    with torch.no_grad():
        prototypes.clamp_(0, 1)
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
