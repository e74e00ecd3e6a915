# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
lengths = torch.randint(3, 11, (48,))
tokens = torch.randint(1, 40, (48, 10)) * (torch.arange(10) < lengths[:, None])
spam = torch.randint(2, (48,))
# %%
class AttentionPool(nn.Module):
    def __init__(self, dim):
        super().__init__()
        self.score = nn.Linear(dim, 1)

    def forward(self, states, mask):
        weights = torch.softmax(self.score(states).squeeze(-1), dim=1)
        weights[~mask] = 0
        weights = weights / weights.sum(1, keepdim=True)
        return (weights.unsqueeze(-1) * states).sum(1)

class SpamNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(40, 12, padding_idx=0)
        self.pool = AttentionPool(12)
        self.out = nn.Sequential(nn.Linear(12, 12), nn.ReLU(inplace=True), nn.Linear(12, 2))

    def forward(self, x):
        return self.out(self.pool(self.embed(x), x != 0))
# %%
model = SpamNet().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
# %%
for x, y in zip(tokens.split(12), spam.split(12)):
    loss = F.cross_entropy(model(x.to(device)), y.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
