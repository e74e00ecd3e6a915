# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(121)
device = "cuda" if torch.cuda.is_available() else "cpu"

cloud = (F.avg_pool2d(torch.randn(64, 1, 12, 12), 3, 1) > 0.15).float()
tiles = cloud.repeat(1, 2, 1, 1) + 0.25 * torch.randn(64, 2, 10, 10)
scenes = DataLoader(TensorDataset(tiles, cloud), batch_size=16, shuffle=True)
# %%
class CloudMask(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Conv2d(2, 6, 3, padding=1)
        self.to_mask = nn.Conv2d(6, 1, 1)

    def forward(self, tile):
        return self.to_mask(F.leaky_relu(self.features(tile))).sigmoid()


masker = CloudMask().to(device)
pixel_loss = nn.BCEWithLogitsLoss()
opt = torch.optim.Adam(masker.parameters(), lr=2e-2)
cycle = torch.optim.lr_scheduler.OneCycleLR(opt, 5e-2, total_steps=20 * len(scenes))
# %%
per_epoch = []
for epoch in range(20):
    for tile, truth in scenes:
        loss = pixel_loss(masker(tile.to(device)), truth.to(device))
        opt.zero_grad()
        loss.backward()
        opt.step()
        cycle.step()
    per_epoch.append(round(loss.item(), 3))
print(per_epoch)
