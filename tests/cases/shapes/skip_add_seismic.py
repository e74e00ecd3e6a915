# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(16)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
survey = {"samples": 150, "traces": 24, "widths": [6, 12, 20]}
clean = torch.sin(torch.linspace(0, 25, survey["samples"]) * torch.rand(survey["traces"], 1, 1)).to(device)
noisy = clean + 0.3 * torch.randn_like(clean)

# %%
class Up(nn.Module):
    def __init__(self, wide, narrow):
        super().__init__()
        self.grow = nn.ConvTranspose1d(wide, narrow, 4, stride=2, padding=1)

    def forward(self, x, skip):
        return F.relu(self.grow(x) + skip)

class TraceCleaner(nn.Module):
    def __init__(self, widths):
        super().__init__()
        pairs = list(zip(widths, widths[1:]))
        self.stem = nn.Conv1d(1, widths[0], 5, padding=2)
        self.downs = nn.ModuleList(nn.Conv1d(a, b, 3, stride=2, padding=1) for a, b in pairs)
        self.ups = nn.ModuleList(Up(b, a) for a, b in reversed(pairs))
        self.out = nn.Conv1d(widths[0], 1, 1)

    def forward(self, trace):
        x = self.stem(trace)
        skips = []
        for down in self.downs:
            skips.append(x)
            x = F.relu(down(x))
        for stage in self.ups:
            x = stage(x, skips.pop())
        return self.out(x)

cleaner = TraceCleaner(survey["widths"]).to(device)
opt = torch.optim.Adam(cleaner.parameters())

# %%
for dirty, wanted in zip(noisy.split(8), clean.split(8)):
    loss = F.l1_loss(cleaner(dirty), wanted)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
