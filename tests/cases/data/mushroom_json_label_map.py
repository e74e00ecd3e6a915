# %%
import json
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(2)
rng = np.random.default_rng(23)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
species_codes = [104, 230, 317, 562]
with open("label_map.json", "w") as f:
    json.dump({code: i for i, code in enumerate(species_codes)}, f)
meta = pd.DataFrame({"species": rng.choice(species_codes, 48)})
photos = rng.random((48, 3, 8, 8), dtype=np.float32)
# %%
with open("label_map.json") as f:
    label_map = json.load(f)

class Mushrooms(Dataset):
    def __init__(self, meta, photos):
        self.species, self.photos = meta["species"].tolist(), photos

    def __len__(self):
        return len(self.species)

    def __getitem__(self, i):
        return self.photos[i], label_map[self.species[i]]

dataset = Mushrooms(meta, photos)
# %%
model = nn.Sequential(nn.Flatten(), nn.Linear(192, len(label_map))).to(device)
optimizer = torch.optim.Adam(model.parameters())
# %%
for x, y in DataLoader(dataset, batch_size=12, shuffle=True):
    loss = F.cross_entropy(model(x.to(device)), y.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
