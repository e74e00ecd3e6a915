# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
writers = torch.randn(30, 24)
first = torch.randint(30, (192,))
second = torch.where(torch.rand(192) < 0.5, first, torch.randint(30, (192,)))
pairs = TensorDataset(writers[first] + 0.3 * torch.randn(192, 24), writers[second] + 0.3 * torch.randn(192, 24),
                      (first == second).float())
loader = DataLoader(pairs, batch_size=32, shuffle=True)
# %%
class Siamese(nn.Module):
    def __init__(self):
        super().__init__()
        self.tower = nn.Sequential(nn.Linear(24, 32), nn.Tanh(), nn.Linear(32, 12))

    def forward(self, a, b):
        similarity = F.cosine_similarity(self.tower(a), self.tower(b))
        return similarity

model = Siamese().to(device)
criterion = nn.BCELoss()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
def step(a, b, same):
    loss = criterion(model(a.to(device), b.to(device)), same.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
# %%
for epoch in range(2):
    print(epoch, sum(step(*batch) for batch in loader) / len(loader))
