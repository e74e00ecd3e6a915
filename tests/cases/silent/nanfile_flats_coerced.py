# %%
import numpy as np
import pandas as pd
import tempfile
import torch
import torch.nn.functional as F
from pathlib import Path
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(105)
device = "cuda" if torch.cuda.is_available() else "cpu"

rng = np.random.default_rng(5)
listing = pd.DataFrame({"rooms": rng.integers(1, 6, 240), "age": rng.integers(0, 80, 240), "floor_area": rng.integers(300, 990, 240)})
listing.loc[[31, 118, 204], "floor_area"] = [1040, 1125, 1210]
listing["rent"] = 0.2 * listing.rooms - 0.01 * listing.age + 0.003 * listing.floor_area
csv_path = Path(tempfile.mkdtemp()) / "flats.csv"
listing.assign(floor_area=listing.floor_area.map("{:,}".format)).to_csv(csv_path, index=False)
# %%
flats = pd.read_csv(csv_path)
flats = flats.apply(pd.to_numeric, errors="coerce")
inputs = flats.drop(columns="rent")
inputs = (inputs - inputs.mean()) / inputs.std()
# %%
class Flats(Dataset):
    def __init__(self, table, rent):
        self.table = table.to_numpy(dtype="float32")
        self.rent = rent.to_numpy(dtype="float32")

    def __len__(self):
        return len(self.table)

    def __getitem__(self, i):
        return torch.tensor(self.table[i]), torch.tensor([self.rent[i]])


flat_loader = DataLoader(Flats(inputs, flats["rent"]), batch_size=24, shuffle=True)
valuer = nn.Sequential(nn.Linear(3, 16), nn.SiLU(), nn.Linear(16, 1)).to(device)
sgd = torch.optim.SGD(valuer.parameters(), lr=0.03, momentum=0.8)
# %%
for epoch in range(8):
    for row, rent in flat_loader:
        sgd.zero_grad()
        error = F.mse_loss(valuer(row.to(device)), rent.to(device))
        error.backward()
        sgd.step()
    print(f"{epoch}: {error.item():.4f}")
