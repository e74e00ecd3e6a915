# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(2)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
T = 100
betas = torch.linspace(1e-4, 0.05, T, device=device)
alpha_bar = torch.cumprod(1 - betas, dim=0)
sprites = torch.rand(48, 3, 16, 16) * 2 - 1
loader = DataLoader(TensorDataset(sprites), batch_size=12, shuffle=True)

def q_sample(x0, t, noise):
    a = alpha_bar[t]
    return a.sqrt() * x0 + (1 - a).sqrt() * noise
# %%
class Denoiser(nn.Module):
    def __init__(self, width=12):
        super().__init__()
        self.time = nn.Embedding(T, width)
        self.inp = nn.Conv2d(3, width, 3, padding=1)
        self.out = nn.Conv2d(width, 3, 3, padding=1)

    def forward(self, x, t):
        return self.out(F.silu(self.inp(x) + self.time(t)[:, :, None, None]))

model = Denoiser().to(device)
opt = torch.optim.AdamW(model.parameters(), lr=2e-3)
# %%
for epoch in range(2):
    for (x0,) in loader:
        x0 = x0.to(device)
        t = torch.randint(0, T, (len(x0),), device=device)
        noise = torch.randn_like(x0)
        loss = F.mse_loss(model(q_sample(x0, t, noise), t), noise)
        opt.zero_grad()
        loss.backward()
        opt.step()
    print(epoch, loss.item())
