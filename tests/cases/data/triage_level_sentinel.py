# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset
from sklearn.model_selection import train_test_split

torch.manual_seed(0)
rng = np.random.default_rng(21)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
VITALS = ["pulse", "systolic", "resp_rate", "temperature", "spo2"]
dump = pd.DataFrame(rng.normal(size=(500, 5)).round(3), columns=VITALS).assign(urgency=rng.integers(0, 4, 500))
dump.loc[[58, 211, 305, 467], "urgency"] = -9
dump.to_json("admissions.jsonl", orient="records", lines=True)
# %%
visits = pd.read_json("admissions.jsonl", lines=True)
train_df, test_df = train_test_split(visits, test_size=0.1, random_state=1)

def to_loader(df, **kwargs):
    x = torch.tensor(df[VITALS].to_numpy(), dtype=torch.float32)
    return DataLoader(TensorDataset(x, torch.tensor(df["urgency"].to_numpy())), batch_size=25, **kwargs)

train_loader, test_loader = to_loader(train_df, shuffle=True), to_loader(test_df)
# %%
URGENCY = ["routine", "soon", "urgent", "immediate"]
model = nn.Sequential(nn.Linear(len(VITALS), 16), nn.ReLU(), nn.Linear(16, len(URGENCY)), nn.LogSoftmax(dim=1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
# %%
for epoch in range(2):
    for x, y in train_loader:
        optimizer.zero_grad()
        loss = F.nll_loss(model(x.to(device)), y.to(device))
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
