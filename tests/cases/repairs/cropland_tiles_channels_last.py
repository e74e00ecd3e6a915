# %%
import numpy as np
import torch
import torch.nn as nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(2)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
rng = np.random.default_rng(3)
tiles = rng.random((40, 24, 24, 5), dtype=np.float32)
crop_type = rng.integers(0, 4, 40)

# %%
class Tiles(Dataset):
    def __len__(self):
        return len(tiles)

    def __getitem__(self, i):
        tile = torch.from_numpy(tiles[i]).permute(1, 2, 0)
        return tile, int(crop_type[i])

cnn = nn.Sequential(nn.Conv2d(5, 12, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(12, 4)).to(device)
sgd = torch.optim.SGD(cnn.parameters(), lr=0.1)

# %%
for images, target in DataLoader(Tiles(), batch_size=8):
    images, target = images.to(device), target.to(device)
    loss = nn.functional.cross_entropy(cnn(images), target)
    sgd.zero_grad()
    loss.backward()
    sgd.step()
