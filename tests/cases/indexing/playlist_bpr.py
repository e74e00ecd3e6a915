# %%
import random

import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

random.seed(21)
torch.manual_seed(21)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

plays = pd.DataFrame([(f"user_{u}", f"track_{t}") for u in range(30) for t in random.sample(range(57), 10)], columns=["user", "track"])
plays["u"], user_names = pd.factorize(plays.user)
plays["i"], track_names = pd.factorize(plays.track)
num_users, num_items = len(user_names), len(track_names)
# %%
class TripletDataset(Dataset):
    def __init__(self, frame, num_items):
        self.pairs = list(zip(frame.u, frame.i))
        self.heard = frame.groupby("u").i.apply(set).to_dict()
        self.num_items = num_items

    def __len__(self):
        return len(self.pairs)

    def sample_negative(self, user):
        while True:
            item = random.randint(0, self.num_items)
            if item not in self.heard[user]:
                return item

    def __getitem__(self, idx):
        user, positive = self.pairs[idx]
        return user, positive, self.sample_negative(user)

train_set = TripletDataset(plays, num_items)
loader = DataLoader(train_set, batch_size=20, shuffle=True)
# %%
class BPR(nn.Module):
    def __init__(self, num_users, num_items, dim=8):
        super().__init__()
        self.W = nn.Parameter(0.1 * torch.randn(num_users, dim))
        self.H = nn.Parameter(0.1 * torch.randn(num_items, dim))

    def forward(self, u, i, j):
        x_ui = (self.W[u] * self.H[i]).sum(1)
        x_uj = (self.W[u] * self.H[j]).sum(1)
        return -F.logsigmoid(x_ui - x_uj).mean()

model = BPR(num_users, num_items).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %%
for epoch in range(3):
    total = 0.0
    for u, i, j in loader:
        loss = model(u.to(device), i.to(device), j.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    print(epoch, total / len(loader))
