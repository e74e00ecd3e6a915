# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np
from PIL import Image
from ignite.engine import create_supervised_trainer
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(1)
rng = np.random.default_rng(1)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
tiles = [Image.fromarray(rng.integers(0, 256, (36, 36, 3), dtype=np.uint8)) for _ in range(40)]
land_use = rng.integers(0, 6, 40).tolist()
# %%
class TileSet(Dataset):
    def __len__(self):
        return len(tiles)

    def __getitem__(self, i):
        pixels = np.array(tiles[i].resize((24, 24)), dtype=np.float32) / 255
        return torch.from_numpy(pixels), land_use[i]

tile_loader = DataLoader(TileSet(), batch_size=10)
# %%
cnn = nn.Sequential(nn.Conv2d(3, 9, 3, padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(36, 6)).to(device)
opt = torch.optim.Adam(cnn.parameters())
engine = create_supervised_trainer(cnn, opt, nn.CrossEntropyLoss(), device=device)
# %%
engine.run(tile_loader, max_epochs=1)
