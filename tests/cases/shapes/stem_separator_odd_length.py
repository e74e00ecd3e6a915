# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
class WaveUNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv1d(1, 4, 5, padding=2)
        self.down = nn.Conv1d(4, 8, 3, stride=2, padding=1)
        self.up = nn.ConvTranspose1d(8, 4, 2, stride=2)
        self.out = nn.Conv1d(8, 1, 1)

    def forward(self, mix):
        skip = F.relu(self.stem(mix))
        x = F.relu(self.down(skip))
        x = F.relu(self.up(x))
        return self.out(torch.cat([x, skip], dim=1))
# %%
model = WaveUNet().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
for it in range(5):
    vocals = torch.sin(torch.arange(256, device=device) * torch.rand(4, 1, 1, device=device))
    optimizer.zero_grad()
    F.l1_loss(model(vocals + 0.3 * torch.randn_like(vocals)), vocals).backward()
    optimizer.step()
# %%
songs = [torch.randn(n) for n in (880, 1024, 735, 600)]

@torch.no_grad()
def separate(song):
    return model(song.view(1, 1, -1).to(device)).flatten().cpu()
# %%
stems = [separate(song) for song in songs]
print([len(s) for s in stems])
