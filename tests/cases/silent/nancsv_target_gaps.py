# %%
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(5)
rng = np.random.default_rng(5)
device = "cuda" if torch.cuda.is_available() else "cpu"

path = Path(tempfile.mkdtemp()) / "harvest.csv"
plots = pd.DataFrame(rng.normal(size=(200, 3)), columns=["rain", "nitrogen", "soil_ph"])
plots["yield_t"] = (6 + plots.rain + 0.6 * plots.nitrogen - 0.4 * plots.soil_ph).round(2).astype(object)
plots.loc[[64, 65, 140, 188], "yield_t"] = "n/a"
plots.to_csv(path, index=False)
del plots
# %%
class Harvest(Dataset):
    def __init__(self, csv_file):
        self.frame = pd.read_csv(csv_file)

    def __len__(self):
        return len(self.frame)

    def __getitem__(self, i):
        row = self.frame.iloc[i]
        return {
            "x": torch.tensor([row["rain"], row["nitrogen"], row["soil_ph"]], dtype=torch.float32),
            "y": torch.tensor([row["yield_t"]], dtype=torch.float32),
        }


fields = DataLoader(Harvest(path), batch_size=20, shuffle=True)
regressor = nn.Sequential(nn.Linear(3, 16), nn.SiLU(), nn.Linear(16, 1)).to(device)
sgd = torch.optim.SGD(regressor.parameters(), lr=0.05, momentum=0.8)
decay = torch.optim.lr_scheduler.StepLR(sgd, 4, 0.5)
# %%
for epoch in range(8):
    for batch in fields:
        error = F.smooth_l1_loss(regressor(batch["x"].to(device)), batch["y"].to(device))
        sgd.zero_grad()
        error.backward()
        sgd.step()
    decay.step()
    print(f"{epoch}: {error.item():.4f}")
