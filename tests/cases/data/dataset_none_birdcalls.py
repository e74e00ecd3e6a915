# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(3)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
rng = np.random.default_rng(3)
durations = rng.integers(420, 700, 50)
durations[[17, 41]] = 310, 96
rows = []
for n, d in enumerate(durations):
    np.save(f"call_{n:03d}.npy", rng.normal(size=d).astype("float32"))
    rows.append({"file": f"call_{n:03d}.npy", "species": n % 6})

# %%
WINDOW = 400

def read_clip(path):
    wave = np.load(path)
    if len(wave) < WINDOW:
        return None
    return torch.from_numpy(wave[:WINDOW]).unsqueeze(0)

class BirdCalls(Dataset):
    def __init__(self, rows):
        self.rows = rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        row = self.rows[index]
        return {"audio": read_clip(row["file"]), "species": row["species"]}

calls = BirdCalls(rows)
loader = DataLoader(calls, batch_size=10, num_workers=2)

# %%
ear = nn.Sequential(nn.Conv1d(1, 8, 16, stride=8), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(8, 6)).to(device)
opt = torch.optim.Adam(ear.parameters())

# %%
heard = 0
for batch in loader:
    loss = F.cross_entropy(ear(batch["audio"].to(device)), batch["species"].to(device))
    opt.zero_grad()
    loss.backward()
    opt.step()
    heard += len(batch["species"])
print(heard, loss.item())
