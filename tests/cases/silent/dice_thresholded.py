# %%
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(13)
tiles = torch.randn(32, 1, 8, 8)
flooded = (tiles > 0.2).float()
loader = DataLoader(TensorDataset(tiles, flooded), batch_size=8)
# %%
def dice_loss(logits, mask):
    pred = (torch.sigmoid(logits) > 0.5).float()
    loss = 1 - (2 * (pred * mask).sum() + 1) / (pred.sum() + mask.sum() + 1)
    return loss.requires_grad_()

seg = nn.Conv2d(1, 1, 3, padding=1)
opt = torch.optim.Adam(seg.parameters(), lr=0.1)
# %%
for epoch in range(20):
    for tile, mask in loader:
        opt.zero_grad()
        loss = dice_loss(seg(tile), mask)
        loss.backward()
        opt.step()
    print(epoch, loss.item())
