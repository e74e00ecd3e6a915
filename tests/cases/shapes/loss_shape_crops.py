# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np
import pandas as pd
from torch.utils.data import DataLoader, Dataset
from ignite.engine import create_supervised_trainer

torch.manual_seed(6)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
rng = np.random.default_rng(6)
table = pd.DataFrame(rng.normal(size=(75, 6)), columns=["n", "p", "k", "rain", "temp", "humidity"])
table["crop"] = table[["n", "p", "k", "rain"]].to_numpy().argmax(1)

class Fields(Dataset):
    def __init__(self, frame, targets):
        self.x = torch.tensor(frame.drop(columns=targets).to_numpy(), dtype=torch.float32)
        self.y = torch.tensor(frame[targets].to_numpy(), dtype=torch.long)

    def __len__(self):
        return len(self.x)

    def __getitem__(self, i):
        return self.x[i], self.y[i]

fields = DataLoader(Fields(table, targets=["crop"]), batch_size=15, shuffle=True)

# %%
advisor = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 4)).to(device)
opt = torch.optim.Adam(advisor.parameters(), lr=0.05)
criterion = nn.CrossEntropyLoss()
trainer = create_supervised_trainer(advisor, opt, criterion, device=device)

# %%
state = trainer.run(fields, max_epochs=6)
print(state.output)
