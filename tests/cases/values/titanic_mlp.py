# %%
import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(1912)
rng = np.random.default_rng(1912)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

n = 192
passengers = pd.DataFrame({"Sex": rng.choice(["male", "female"], n), "Age": rng.integers(1, 70, n), "SibSp": rng.integers(0, 4, n),
                           "Fare": rng.choice([0, 7.25, 8.05, 13, 26.55, 71.28, 263], n, p=[.03, .27, .2, .2, .15, .1, .05])})
passengers["Survived"] = ((passengers.Sex == "female") | (passengers.Fare > 50)).astype(int)
passengers.to_csv("train.csv", index=False)
# %%
def engineer(df):
    out = pd.DataFrame(index=df.index)
    out["is_female"] = (df["Sex"] == "female").astype(float)
    out["age"] = df["Age"].fillna(df["Age"].median())
    out["family"] = df["SibSp"] + 1
    out["fare"] = np.log(df["Fare"])
    return out

train = pd.read_csv("train.csv")
print(train.isna().sum())
features = engineer(train)
# %%
features = (features - features.mean()) / features.std()
dataset = TensorDataset(torch.tensor(features.to_numpy(), dtype=torch.float32), torch.tensor(train["Survived"].to_numpy(), dtype=torch.float32))
loader = DataLoader(dataset, batch_size=32, shuffle=True)
# %%
model = nn.Sequential(nn.Linear(features.shape[1], 12), nn.ReLU(), nn.Dropout(0.1), nn.Linear(12, 1), nn.Sigmoid()).to(device)
criterion = nn.BCELoss()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %%
for epoch in range(3):
    for xb, yb in loader:
        optimizer.zero_grad()
        loss = criterion(model(xb.to(device)).squeeze(1), yb.to(device))
        loss.backward()
        optimizer.step()
    print(f"Epoch {epoch + 1}, loss {loss.item():.4f}")
