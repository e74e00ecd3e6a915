# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
rng = np.random.default_rng(0)

# %%
pd.DataFrame({"age": rng.integers(18, 65, 72), "bmi": rng.normal(27, 4, 72).round(1),
              "region": rng.choice(["north", "south", "west"], 72), "smoker": rng.choice(["yes", "no"], 72),
              "charges": rng.gamma(2, 3, 72).round(2)}).to_csv("insurance.csv", index=False)

# %%
df = pd.read_csv("insurance.csv")
df[["age", "bmi"]] = StandardScaler().fit_transform(df[["age", "bmi"]])
df = pd.get_dummies(df, columns=["region", "smoker"], drop_first=True)

class Policies(Dataset):
    def __init__(self, frame):
        self.x = frame.drop(columns="charges").values
        self.y = frame["charges"].values

    def __len__(self):
        return len(self.x)

    def __getitem__(self, i):
        return torch.tensor(self.x[i], dtype=torch.float32), torch.tensor(self.y[i], dtype=torch.float32)

loader = DataLoader(Policies(df), batch_size=18, shuffle=True)

# %%
model = nn.Sequential(nn.Linear(df.shape[1] - 1, 12), nn.ReLU(), nn.Linear(12, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
for xb, yb in loader:
    loss = F.mse_loss(model(xb.to(device)).squeeze(1), yb.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
