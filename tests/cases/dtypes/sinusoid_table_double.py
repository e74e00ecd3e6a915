# %%
import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
def sinusoid_table(length, dim):
    angles = np.arange(length)[:, None] / 10000 ** (2 * (np.arange(dim) // 2) / dim)
    table = np.where(np.arange(dim) % 2 == 0, np.sin(angles), np.cos(angles))
    return torch.from_numpy(table)

class TideModel(nn.Module):
    def __init__(self, window, dim=16):
        super().__init__()
        self.project = nn.Linear(1, dim)
        self.register_buffer("positions", sinusoid_table(window, dim))
        self.encoder = nn.TransformerEncoderLayer(dim, 2, 32, batch_first=True)
        self.head = nn.Linear(dim, 1)

    def forward(self, x):
        h = self.project(x.unsqueeze(-1)) + self.positions
        return self.head(self.encoder(h)[:, -1]).squeeze(-1)
# %%
level = torch.sin(torch.arange(84) * 0.5) + 0.1 * torch.randn(84)
windows = level.unfold(0, 21, 1)
model = TideModel(window=20).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
for batch in windows.split(16):
    batch = batch.to(device)
    loss = F.mse_loss(model(batch[:, :-1]), batch[:, -1])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
