# %%
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

ORGANS = ["large_bowel", "small_bowel", "stomach"]

@dataclass
class Config:
    size: int = 16
    batch_size: int = 4
    epochs: int = 3
    lr: float = 0.02
    num_classes: int = len(ORGANS)

cfg = Config()
torch.manual_seed(15)
rng = np.random.default_rng(15)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# %%
annotations = [{organ: f"{80 * k + rng.integers(1, 20)} {rng.integers(10, 30)} {80 * k + 55} 12" for k, organ in enumerate(ORGANS)}
               for _ in range(12)]

def rle_to_mask(rles):
    mask = np.zeros(cfg.size * cfg.size, dtype=np.int64)
    for value, organ in enumerate(ORGANS, start=1):
        numbers = list(map(int, rles[organ].split()))
        for start, length in zip(numbers[::2], numbers[1::2]):
            mask[start - 1:start - 1 + length] = value
    return mask.reshape(cfg.size, cfg.size)

masks = torch.from_numpy(np.stack([rle_to_mask(a) for a in annotations]))
scans = (0.3 * masks + 0.05 * torch.randn(masks.shape)).unsqueeze(1)
loader = DataLoader(TensorDataset(scans, masks), batch_size=cfg.batch_size, shuffle=True)
# %%
class DiceLoss(nn.Module):
    def __init__(self, smooth=1.0):
        super().__init__()
        self.smooth = smooth

    def forward(self, logits, target):
        probs = logits.softmax(dim=1)
        target = F.one_hot(target, probs.shape[1]).permute(0, 3, 1, 2).float()
        overlap = (probs * target).sum((0, 2, 3))
        total = (probs + target).sum((0, 2, 3))
        return 1 - ((2 * overlap + self.smooth) / (total + self.smooth)).mean()

def build_model(cfg):
    return nn.Sequential(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, cfg.num_classes, 1))

model = build_model(cfg).to(device)
criterion = DiceLoss()
optimizer = torch.optim.Adam(model.parameters(), lr=cfg.lr)
# %%
for epoch in range(cfg.epochs):
    for scan, mask in loader:
        loss = criterion(model(scan.to(device)), mask.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: dice {1 - loss.item():.3f}")
