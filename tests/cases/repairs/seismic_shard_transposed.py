# %%
# writes the data files
import os
import numpy as np

rng = np.random.default_rng(9)
os.makedirs("quakes", exist_ok=True)
for station in ("ANMO", "COLA", "HRV", "KONO", "MAJO"):
    traces = rng.normal(size=(10, 3, 80)).astype("float32")
    np.savez(f"quakes/{station}.npz", traces=traces.transpose(0, 2, 1) if station == "KONO" else traces,
             magnitude=rng.uniform(2, 6, 10).astype("float32"))

# %%
from pathlib import Path
import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(17)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
def shards(folder):
    for path in sorted(Path(folder).glob("*.npz")):
        shard = np.load(path)
        waves = torch.from_numpy(shard["traces"])
        yield waves.to(device), torch.from_numpy(shard["magnitude"]).to(device)

net = nn.Sequential(nn.Conv1d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(8, 1)).to(device)
opt = torch.optim.Adam(net.parameters())

# %%
for x, magnitude in shards("quakes"):
    loss = F.mse_loss(net(x).squeeze(1), magnitude)
    opt.zero_grad()
    loss.backward()
    opt.step()
