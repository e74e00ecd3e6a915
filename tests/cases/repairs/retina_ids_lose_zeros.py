# %%
# writes the data files
import os
import numpy as np
import pandas as pd
from PIL import Image

rng = np.random.default_rng(8)
os.makedirs("fundus", exist_ok=True)
codes = [f"{v:05d}" for v in [48211, 73902, 15577, 90210, 33871, 26004, 8143, 51290, 67733, 912, 81002, 44190]]
for c in codes:
    Image.fromarray(rng.integers(0, 255, (16, 16), dtype=np.uint8)).save(f"fundus/{c}.png")
pd.DataFrame({"image_id": codes, "level": [0, 1, 2] * 4}).to_csv("levels.csv", index=False)

# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F
from PIL import Image
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(11)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
levels = pd.read_csv("levels.csv")

class Fundus(Dataset):
    def __len__(self):
        return len(levels)

    def __getitem__(self, i):
        row = levels.iloc[i]
        eye = Image.open(f"fundus/{row.image_id}.png")
        return np.asarray(eye, dtype=np.float32)[None] / 255, int(row.level)

net = nn.Sequential(nn.Conv2d(1, 4, 4, stride=4), nn.ReLU(), nn.Flatten(), nn.Linear(64, 3)).to(device)
opt = torch.optim.Adam(net.parameters())

# %%
for eyes, level in DataLoader(Fundus(), batch_size=4):
    opt.zero_grad()
    F.cross_entropy(net(eyes.to(device)), level.to(device)).backward()
    opt.step()
