# %%
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(28)
rng = np.random.default_rng(28)
device = "cuda" if torch.cuda.is_available() else "cpu"

csv = Path(tempfile.mkdtemp()) / "flights.csv"
made = pd.DataFrame({"departure": rng.permutation(300), "wind": rng.normal(size=300), "queue": rng.normal(size=300)})
made["late"] = (made.wind + made.queue > 0).astype(int)
made.to_csv(csv, index=False)
# %%
flights = pd.read_csv(csv)
late = flights["late"].to_numpy()
flights = flights.sort_values("departure")  # validate on the latest flights
conditions = flights[["wind", "queue"]].to_numpy()
X, y = torch.tensor(conditions, dtype=torch.float32), torch.tensor(late)
past = DataLoader(TensorDataset(X[:240], y[:240]), batch_size=24, shuffle=True)
# %%
delay = nn.Sequential(nn.Linear(2, 12), nn.ReLU(), nn.Linear(12, 2)).to(device)
opt = torch.optim.Adam(delay.parameters(), lr=2e-2)
# %%
for epoch in range(10):
    for xb, yb in past:
        opt.zero_grad()
        loss = F.cross_entropy(delay(xb.to(device)), yb.to(device))
        loss.backward()
        opt.step()
    with torch.no_grad():
        val_acc = (delay(X[240:].to(device)).argmax(1).cpu() == y[240:]).float().mean().item()
    print(f"epoch {epoch} loss {loss.item():.3f} val_acc {val_acc:.2f}")
