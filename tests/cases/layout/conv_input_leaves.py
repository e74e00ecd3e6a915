# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np
from PIL import Image
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(8)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
rng = np.random.default_rng(8)
catalogue = []
for n in range(28):
    Image.fromarray(rng.integers(0, 256, (52, 72, 3), dtype=np.uint8)).save(f"leaf_{n}.png")
    catalogue.append((f"leaf_{n}.png", n % 5))

# %%
def load_photo(path, size=(36, 26)):
    img = Image.open(path).convert("RGB").resize(size)
    pixels = np.asarray(img, dtype=np.float32) / 255
    return torch.from_numpy(pixels)

class Leaves(Dataset):
    def __init__(self, entries):
        self.entries = entries

    def __len__(self):
        return len(self.entries)

    def __getitem__(self, i):
        path, disease = self.entries[i]
        return load_photo(path), disease

batches = DataLoader(Leaves(catalogue), batch_size=7)

# %%
net = nn.Sequential(nn.Conv2d(3, 9, 3, padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(36, 5)).to(device)
opt = torch.optim.Adam(net.parameters())

def run_epoch():
    total = 0.0
    for photos, disease in batches:
        loss = F.cross_entropy(net(photos.to(device)), disease.to(device))
        opt.zero_grad()
        loss.backward()
        opt.step()
        total += loss.item()
    return total / len(batches)

# %%
print([run_epoch() for _ in range(2)])
