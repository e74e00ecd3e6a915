# %%
import json
from pathlib import Path
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(4)
rng = np.random.default_rng(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
H, W = 18, 30
marks = [{"id": i, "x": int(rng.integers(2, W - 2)), "y": int(rng.integers(2, H - 2))} for i in range(24)]
Path("eyes.json").write_text(json.dumps(marks))
images = 0.1 * torch.randn(24, 1, H, W)
for m in marks:
    images[m["id"], 0, m["y"], m["x"]] += 3
# %%
records = json.loads(Path("eyes.json").read_text())
points = torch.tensor([[r["x"], r["y"]] for r in records])
loader = DataLoader(TensorDataset(images, points), batch_size=8, shuffle=True)

def heatmaps(points):
    maps = torch.zeros(len(points), H, W, device=points.device)
    maps[torch.arange(len(points)), points[:, 0], points[:, 1]] = 1
    return F.max_pool2d(maps.unsqueeze(1), 3, stride=1, padding=1)

net = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 1, 3, padding=1)).to(device)
optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
# %%
for epoch in range(3):
    for x, p in loader:
        target = heatmaps(p.to(device))
        loss = F.binary_cross_entropy_with_logits(net(x.to(device)), target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
print(loss.item())
