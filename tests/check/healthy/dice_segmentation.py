# %%
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(26)
device = "cuda" if torch.cuda.is_available() else "cpu"

axis = torch.arange(16.0)
centre = 4 + 8 * torch.rand(2, 128, 1, 1, 1)
masks = ((axis[:, None] - centre[0]) ** 2 + (axis - centre[1]) ** 2 < 9).float()
loader = DataLoader(TensorDataset(masks + 0.5 * torch.randn_like(masks), masks), batch_size=16, shuffle=True)
model = nn.Sequential(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 1, 3, padding=1), nn.Sigmoid()).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, mode="max", patience=1)


def dice(p, mask):
    return ((2 * (p * mask).sum((1, 2, 3)) + 1) / ((p + mask).sum((1, 2, 3)) + 1)).mean()
# %%
losses = []
for epoch in range(6):
    for image, mask in loader:
        loss = 1 - dice(model(image.to(device)), mask.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    plateau.step(1 - sum(losses[-len(loader) :]) / len(loader))
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
