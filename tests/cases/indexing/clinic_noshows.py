# %%
import numpy as np
import pandas as pd
import torch
from ignite.engine import create_supervised_trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(8)
rng = np.random.default_rng(8)
device = "cuda" if torch.cuda.is_available() else "cpu"
visits = pd.DataFrame({
    "weekday": rng.integers(0, 5, 200),
    "clinic_no": rng.choice([0, 2, 3, 7, 12, 18, 31, 40, 64], 200),
    "reminder": rng.integers(0, 3, 200),
    "lead_days": rng.exponential(1.0, 200),
    "age": rng.normal(size=200),
    "missed": rng.integers(0, 2, 200),
})
# %%
CATS, NUMS = ["weekday", "clinic_no", "reminder"], ["lead_days", "age"]
cardinality = {c: visits[c].nunique() for c in CATS}

def to_loader(frame):
    codes = torch.tensor(frame[CATS].to_numpy())
    numbers = torch.tensor(frame[NUMS].to_numpy(), dtype=torch.float32)
    return DataLoader(TensorDataset(codes, numbers, torch.tensor(frame["missed"].to_numpy(), dtype=torch.float32)), batch_size=40)

loader = to_loader(visits)
# %%
class NoShowNet(nn.Module):
    def __init__(self, sizes, n_numbers):
        super().__init__()
        self.lookups = nn.ModuleDict({c: nn.Embedding(n, 4) for c, n in sizes.items()})
        self.out = nn.Sequential(nn.Linear(4 * len(sizes) + n_numbers, 16), nn.ReLU(), nn.Linear(16, 1))

    def forward(self, inputs):
        codes, numbers = inputs
        parts = [table(codes[:, i]) for i, table in enumerate(self.lookups.values())]
        return self.out(torch.cat(parts + [numbers], 1)).squeeze(1)

net = NoShowNet(cardinality, len(NUMS)).to(device)

def prepare(batch, device, non_blocking):
    codes, numbers, y = (t.to(device) for t in batch)
    return (codes, numbers), y

engine = create_supervised_trainer(net, torch.optim.Adam(net.parameters()), nn.BCEWithLogitsLoss(), device=device, prepare_batch=prepare)
# %%
engine.run(loader, max_epochs=2)
