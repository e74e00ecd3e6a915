# %%
import os
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(4)
rng = np.random.default_rng(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
os.makedirs("labels", exist_ok=True)
counts = [3, 2, 4, 2, 3, 5, 1, 2, 3, 1, 4, 2]
for i, n in enumerate(counts):
    rows = np.column_stack([rng.integers(0, 3, n), rng.uniform(0.1, 0.9, (n, 2)), rng.uniform(0.05, 0.2, (n, 2))])
    np.savetxt(f"labels/shelf_{i:02d}.txt", rows, fmt="%d %.4f %.4f %.4f %.4f")
photos = torch.rand(12, 3, 32, 32)
# %%
GRID = 8

def objectness(i):
    boxes = np.loadtxt(f"labels/shelf_{i:02d}.txt")
    cells = (boxes[:, 1:3] * GRID).astype(int)
    target = torch.zeros(1, GRID, GRID)
    target[0, cells[:, 1], cells[:, 0]] = 1
    return target

detector = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.ReLU(), nn.Conv2d(8, 1, 3, 2, 1)).to(device)
optimizer = torch.optim.Adam(detector.parameters(), lr=0.01)
# %%
for epoch in range(2):
    for start in range(0, 12, 4):
        target = torch.stack([objectness(i) for i in range(start, start + 4)]).to(device)
        loss = F.binary_cross_entropy_with_logits(detector(photos[start:start + 4].to(device)), target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
print(loss.item())
