# %%
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(13)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
loader = DataLoader(TensorDataset(X[:1400], y[:1400]), batch_size=64, shuffle=True)
# %%
class VQVAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(1, 16, 4, 2, 1), nn.ReLU(), nn.Conv2d(16, 4, 1))
        self.codes = nn.Embedding(32, 4)
        nn.init.uniform_(self.codes.weight, -0.2, 0.2)
        self.decoder = nn.Sequential(nn.Conv2d(4, 16, 1), nn.ReLU(), nn.ConvTranspose2d(16, 1, 4, 2, 1))

    def forward(self, x):
        z = self.encoder(x).permute(0, 2, 3, 1)
        q = self.codes((z[..., None, :] - self.codes.weight).square().sum(-1).argmin(-1))
        commitment = F.mse_loss(q, z.detach()) + 0.25 * F.mse_loss(q.detach(), z)
        return self.decoder((z + (q - z).detach()).permute(0, 3, 1, 2)), commitment


model = VQVAE().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
# %%
losses = []
for epoch in range(5):
    for xb, _ in loader:
        xb = xb.view(-1, 1, 8, 8).to(device)
        rebuilt, commitment = model(xb)
        loss = F.mse_loss(rebuilt, xb) + commitment
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
