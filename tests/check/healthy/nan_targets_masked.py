# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(23)
device = "cuda" if torch.cuda.is_available() else "cpu"

X = torch.randn(512, 10)
Y = X @ torch.randn(10, 4) + 0.1 * torch.randn(512, 4)
Y[torch.rand_like(Y) < 0.3] = float("nan")  # assays that were not run
loader = DataLoader(TensorDataset(X, Y), batch_size=64, shuffle=True)
model = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 4)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)


class MaskedMSE(nn.Module):
    def forward(self, prediction, target):
        known = ~target.isnan()
        return F.mse_loss(prediction[known], target[known])


criterion = MaskedMSE()
# %%
losses = []
for epoch in range(12):
    for xb, yb in loader:
        loss = criterion(model(xb.to(device)), yb.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
