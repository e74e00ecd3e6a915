# %%
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(2)
device = "cuda" if torch.cuda.is_available() else "cpu"

@dataclass(frozen=True)
class Task:
    name: str
    channels: int
    weight: float

TASKS = [Task("semseg", 7, 1.0), Task("saliency", 2, 0.5), Task("depth", 1, 0.2)]
# %%
def render_scene(seed, size=16):
    rng = np.random.default_rng(seed)
    semseg = rng.integers(7, size=(4, 4)).repeat(4, 0).repeat(4, 1).astype(np.uint8)
    depth = rng.uniform(0.5, 4.0, (size, size)).astype(np.float32)
    saliency = np.where(depth < 1.5, 255, 0).astype(np.uint8)
    np.savez(f"scene_{seed}.npz", image=rng.integers(256, size=(size, size, 3), dtype=np.uint8), semseg=semseg, saliency=saliency, depth=depth)
    return f"scene_{seed}.npz"

files = [render_scene(seed) for seed in range(8)]
# %%
class SceneDataset(Dataset):
    def __init__(self, files):
        self.files = files

    def __len__(self):
        return len(self.files)

    def __getitem__(self, i):
        scene = np.load(self.files[i])
        return {
            "image": torch.from_numpy(scene["image"]).permute(2, 0, 1) / 255,
            "semseg": torch.from_numpy(scene["semseg"]).long(),
            "saliency": torch.from_numpy(scene["saliency"]).long(),
            "depth": torch.from_numpy(scene["depth"])[None],
        }

class MultiTaskNet(nn.Module):
    def __init__(self, tasks):
        super().__init__()
        self.backbone = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU())
        self.decoders = nn.ModuleDict({t.name: nn.Conv2d(8, t.channels, 1) for t in tasks})

    def forward(self, x):
        shared = self.backbone(x)
        return {name: decoder(shared) for name, decoder in self.decoders.items()}

def get_loss(task):
    return nn.L1Loss() if task.name == "depth" else nn.CrossEntropyLoss()

def multitask_loss(pred, batch):
    return sum(t.weight * criteria[t.name](pred[t.name], batch[t.name]) for t in TASKS)

criteria = {t.name: get_loss(t) for t in TASKS}
train_loader = DataLoader(SceneDataset(files), batch_size=2)
model = MultiTaskNet(TASKS).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
for batch in train_loader:
    batch = {k: v.to(device) for k, v in batch.items()}
    loss = multitask_loss(model(batch["image"]), batch)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())
