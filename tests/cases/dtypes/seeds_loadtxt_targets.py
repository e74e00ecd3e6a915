# %%
import numpy as np
import torch
import torch.nn as nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(0)
rng = np.random.default_rng(21)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
variety = rng.integers(0, 3, 90)
np.savetxt("seeds.csv", np.column_stack([rng.normal(size=(90, 7)) + variety[:, None], variety]), delimiter=",", fmt="%.4g")
# %%
class Seeds(Dataset):
    def __init__(self, path):
        xy = np.loadtxt(path, delimiter=",", dtype=np.float32)
        self.x = torch.from_numpy(xy[:, :-1])
        self.y = torch.from_numpy(xy[:, -1])

    def __getitem__(self, index):
        return self.x[index], self.y[index]

    def __len__(self):
        return len(self.y)

loader = DataLoader(Seeds("seeds.csv"), batch_size=15, shuffle=True)
# %%
model = nn.Sequential(nn.Linear(7, 10), nn.Tanh(), nn.Linear(10, 3)).to(device)
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
# %%
for epoch in range(2):
    for inputs, targets in loader:
        loss = criterion(model(inputs.to(device)), targets.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
