# %%
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(24)
device = "cuda" if torch.cuda.is_available() else "cpu"

X = 4 * torch.rand(576, 1) - 2
Y = X.sin() + 0.2 * torch.randn_like(X)
loader = DataLoader(TensorDataset(X[:512], Y[:512]), batch_size=32, shuffle=True)
levels = torch.linspace(0.03, 0.97, 32, device=device)
model = nn.Sequential(nn.Linear(1, 48), nn.ReLU(), nn.Dropout(0.1), nn.Linear(48, 32)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
# %%
losses = []
for epoch in range(8):
    for xb, yb in loader:
        error = yb.to(device) - model(xb.to(device))  # each target against its row's 32 quantiles
        loss = torch.maximum(levels * error, (levels - 1) * error).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
# %%
model.eval()
for module in model.modules():
    if isinstance(module, nn.Dropout):
        module.train()  # MC dropout
with torch.no_grad():
    draws = torch.stack([model(X[512:].to(device)) for _ in range(30)])
print("spread", draws.std(0).mean().item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
