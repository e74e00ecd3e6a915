# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np
import pandas as pd
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(12)
rng = np.random.default_rng(12)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
FEATURES, TARGET = ["acidity", "aroma", "body", "moisture", "altitude"], "grade"
beans = pd.DataFrame(rng.normal(size=(100, 5)), columns=FEATURES).assign(grade=rng.integers(0, 3, 100))
# %%
def to_loader(frame, batch_size):
    x = torch.tensor(frame[FEATURES].to_numpy(), dtype=torch.float32)
    y = torch.tensor(frame[[TARGET]].to_numpy(), dtype=torch.long)
    return DataLoader(TensorDataset(x, y), batch_size=batch_size)

cupping = to_loader(beans, 25)
# %%
class Learner:
    def __init__(self, net):
        self.net = net.to(device)
        self.criterion = nn.CrossEntropyLoss()
        self.opt = torch.optim.Adam(net.parameters())

    def fit(self, loader):
        for xb, yb in loader:
            self.opt.zero_grad()
            self.criterion(self.net(xb.to(device)), yb.to(device)).backward()
            self.opt.step()

grader = Learner(nn.Sequential(nn.Linear(5, 12), nn.ReLU(), nn.Linear(12, 3)))
# %%
grader.fit(cupping)
