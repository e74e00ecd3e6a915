# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
flats = torch.randn(128, 5)
rents = flats @ torch.tensor([3.0, 1.0, -2.0, 0.5, 0.0]) + 10
loader = DataLoader(TensorDataset(flats, rents), batch_size=32, shuffle=True)
# %%
model = nn.Sequential(nn.Linear(5, 20), nn.BatchNorm1d(20), nn.ReLU(), nn.Dropout(0.2), nn.Linear(20, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
for epoch in range(3):
    model.train()
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x.to(device)).squeeze(1), y.to(device)).backward()
        optimizer.step()
# %%
def quote(features):
    with torch.no_grad():
        row = torch.tensor(features, device=device).unsqueeze(0)
        return model(row)[0].item()
# %%
estimate = quote([0.4, -1.0, 0.2, 0.0, 1.3])
print(f"estimated rent: {estimate:.1f}")
