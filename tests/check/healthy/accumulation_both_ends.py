# %%
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
loader = DataLoader(TensorDataset(X[:1400], y[:1400]), batch_size=64, shuffle=True)
# %%
model = nn.Sequential(nn.Linear(64, 32), nn.GELU(), nn.Linear(32, 10)).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
every = 4
losses = []


def backward(i, xb, yb):
    start = i - i % every
    in_window = min(every * loader.batch_size, len(loader.dataset) - start * loader.batch_size)
    loss = F.cross_entropy(model(xb.to(device)), yb.to(device), reduction="sum")
    (loss / in_window).backward()
    losses.append(loss.item() / len(xb))
# %%
for epoch in range(3):
    for i, (xb, yb) in enumerate(loader):
        backward(i, xb, yb)
        if (i + 1) % every == 0 or i + 1 == len(loader):
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)
# %%
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
for epoch in range(3):
    for i, (xb, yb) in enumerate(loader):
        if i % every == 0:
            optimizer.zero_grad()
        backward(i, xb, yb)
        if (i + 1) % every == 0 or i + 1 == len(loader):
            optimizer.step()
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
