# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
from torch.utils.data import DataLoader, TensorDataset
from sklearn.model_selection import StratifiedKFold

torch.manual_seed(2)
rng = np.random.default_rng(23)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
pumps = pd.DataFrame(rng.normal(size=(300, 6)), columns=["head", "age", "altitude", "population", "depth", "flow"])
pumps["status"] = rng.integers(0, 3, len(pumps))  # working, needs repair, broken
n_classes = pumps["status"].nunique()
# %%
pumps["kfold"] = -1
for fold, (_, valid_idx) in enumerate(StratifiedKFold(5, shuffle=True, random_state=0).split(pumps, pumps["status"])):
    pumps.loc[valid_idx, "kfold"] = fold
# %%
def make_dataset(df):
    x = torch.tensor(df.iloc[:, :6].to_numpy(), dtype=torch.float32)
    y = torch.tensor(df.iloc[:, -1].to_numpy(), dtype=torch.long)
    return TensorDataset(x, y)

train_ds = make_dataset(pumps[pumps.kfold != 4])
train_dl = DataLoader(train_ds, batch_size=24, shuffle=True)
# %%
model = nn.Sequential(nn.Linear(6, 32), nn.SiLU(), nn.Linear(32, n_classes)).to(device)
loss_fn = nn.CrossEntropyLoss()
optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
# %%
for x, y in train_dl:
    loss = loss_fn(model(x.to(device)), y.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
