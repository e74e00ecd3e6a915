# %%
import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
images = X.view(-1, 1, 8, 8) * 2 - 1
G = nn.Sequential(nn.ConvTranspose2d(16, 16, 4), nn.BatchNorm2d(16), nn.ReLU(), nn.ConvTranspose2d(16, 1, 4, 2, 1), nn.Tanh()).to(device)
D = nn.Sequential(nn.utils.parametrizations.spectral_norm(nn.Conv2d(1, 16, 4, 2, 1)), nn.LeakyReLU(0.2), nn.Flatten(), nn.Linear(256, 1), nn.Sigmoid()).to(device)
opt_g = torch.optim.Adam(G.parameters(), lr=2e-3, betas=(0.5, 0.999))
opt_d = torch.optim.Adam(D.parameters(), lr=2e-3, betas=(0.5, 0.999))
bce = nn.BCELoss()
# %%
for epoch in range(4):
    for real in DataLoader(images, batch_size=64, shuffle=True):
        real = real.to(device)
        ones = torch.ones(len(real), 1, device=device)
        fake = G(torch.randn(len(real), 16, 1, 1, device=device))
        D.requires_grad_(True)
        opt_d.zero_grad()
        bce(D(real), 0.9 * ones).backward()
        bce(D(fake.detach()), torch.zeros_like(ones)).backward()
        opt_d.step()
        D.requires_grad_(False)
        opt_g.zero_grad()
        loss_g = bce(D(fake), ones)
        loss_g.backward()
        opt_g.step()
# %%
G.eval()
with torch.no_grad():
    print("pixel means", G(torch.randn(256, 16, 1, 1, device=device)).mean().item(), images.mean().item())
