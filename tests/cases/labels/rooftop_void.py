# %%
import random

import numpy as np
import torch
from ignite.engine import create_supervised_trainer
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset

random.seed(15)
torch.manual_seed(15)
rng = np.random.default_rng(15)
device = "cuda" if torch.cuda.is_available() else "cpu"
SURFACES = ["ground", "tiles", "solar panel", "skylight"]
tiles = [(Image.fromarray(rng.integers(0, 256, (20, 20, 3), dtype=np.uint8)),
          Image.fromarray(rng.integers(0, 4, (4, 4), dtype=np.uint8)).resize((20, 20), Image.NEAREST)) for _ in range(16)]
# %%
class Tilt:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def __call__(self, photo, mask):
        angle = random.uniform(self.low, self.high)
        return photo.rotate(angle, Image.BILINEAR), mask.rotate(angle, Image.NEAREST, fillcolor=255)

class Roofs(Dataset):
    def __init__(self, pairs, augment):
        self.pairs, self.augment = pairs, augment

    def __len__(self):
        return len(self.pairs)

    def __getitem__(self, i):
        photo, mask = self.augment(*self.pairs[i])
        return torch.from_numpy(np.array(photo)).permute(2, 0, 1) / 255, torch.from_numpy(np.array(mask)).long()

roofs = DataLoader(Roofs(tiles, Tilt(10, 35)), batch_size=4, shuffle=True)
# %%
segmenter = nn.Sequential(nn.Conv2d(3, 10, 3, padding=1), nn.ReLU(), nn.Conv2d(10, len(SURFACES), 1)).to(device)
pixel_loss = nn.CrossEntropyLoss(weight=torch.tensor([0.5, 1.0, 2.0, 3.0], device=device))
engine = create_supervised_trainer(segmenter, torch.optim.Adam(segmenter.parameters()), pixel_loss, device=device)
# %%
engine.run(roofs, max_epochs=2)
