# %%
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(19)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
loader = DataLoader(TensorDataset(X[:1400], y[:1400]), batch_size=64, shuffle=True)
# %%
class MultiTask(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(64, 48), nn.ReLU())
        self.heads = nn.ModuleDict({"digit": nn.Linear(48, 10), "odd": nn.Linear(48, 1), "writer": nn.Linear(48, 43)})

    def forward(self, x, task):
        return self.heads[task](self.trunk(x))


model = MultiTask().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
# %%
# This data has no writer labels, so that head is neither trained nor read.
losses = []
for epoch in range(6):
    for i, (xb, yb) in enumerate(loader):
        xb, yb = xb.to(device), yb.to(device)
        if i % 2:
            loss = F.binary_cross_entropy_with_logits(model(xb, "odd").squeeze(1), (yb % 2).float())
        else:
            loss = F.cross_entropy(model(xb, "digit"), yb)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
