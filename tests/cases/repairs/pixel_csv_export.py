# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(4)
rng = np.random.default_rng(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
pixels = pd.DataFrame(rng.integers(0, 256, (90, 64)), columns=[f"px{i}" for i in range(64)])
pixels["digit"] = np.arange(90) % 10
pixels.to_csv("digits.csv")
del pixels
# %%
class Digits(Dataset):
    def __init__(self, path):
        table = pd.read_csv(path)
        self.labels = table["digit"].to_numpy()
        self.images = table.drop(columns="digit").to_numpy(dtype="float32") / 255

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, i):
        return torch.tensor(self.images[i]).reshape(1, 8, 8), self.labels[i]

loader = DataLoader(Digits("digits.csv"), batch_size=30, shuffle=True)
model = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 10)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
# %%
for epoch in range(3):
    for x, y in loader:
        loss = F.cross_entropy(model(x.to(device)), y.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
