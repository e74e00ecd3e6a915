# %%
# Lab 7: a DCGAN for 8x8 game sprites
import numpy as np
import torch
import torch.nn as nn
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(999)
device = "cuda" if torch.cuda.is_available() else "cpu"
nz = 12
batch_size = 32
num_epochs = 6
# %%
rng = np.random.default_rng(999)
sheet = np.zeros((128, 96, 3), dtype=np.uint8)
for r in range(16):
    for c in range(12):
        half = rng.random((8, 4)) < np.array([0.05, 0.3, 0.7, 0.9])
        body = np.hstack([half, half[:, ::-1]])
        sheet[8 * r:8 * r + 8, 8 * c:8 * c + 8] = body[..., None] * rng.integers(100, 256, 3)
Image.fromarray(sheet).save("spritesheet.png")
# %%
# Step 1: cut the sheet into tiles and scale to [-1, 1] to match tanh
atlas = np.array(Image.open("spritesheet.png").convert("RGB"))
tiles = atlas.reshape(16, 8, 12, 8, 3).transpose(0, 2, 4, 1, 3).reshape(-1, 3, 8, 8)
sprites = torch.tensor(tiles, dtype=torch.float32) / 127.5 - 1
held_out = sprites[160:]
dataloader = DataLoader(TensorDataset(sprites[:160]), batch_size=batch_size, shuffle=True, drop_last=True)
print("sprites:", tuple(sprites.shape))
# %%
# Step 2: the two networks
def weights_init(m):
    if isinstance(m, (nn.Conv2d, nn.ConvTranspose2d)):
        nn.init.normal_(m.weight, 0.0, 0.02)


netG = nn.Sequential(
    nn.ConvTranspose2d(nz, 16, 4, 1, 0, bias=False),
    nn.BatchNorm2d(16),
    nn.ReLU(True),
    nn.ConvTranspose2d(16, 3, 4, 2, 1),
    nn.Tanh(),
).to(device)
netD = nn.Sequential(
    nn.Conv2d(3, 16, 4, 2, 1),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Conv2d(16, 1, 4),
    nn.Flatten(0),
).to(device)
netG.apply(weights_init)
netD.apply(weights_init)

bce = nn.BCEWithLogitsLoss()
optimizerD = torch.optim.Adam(netD.parameters(), lr=2e-3, betas=(0.5, 0.999))
optimizerG = torch.optim.Adam(netG.parameters(), lr=2e-3, betas=(0.5, 0.999))
# %%
# Step 3: alternate the updates
G_losses, D_losses = [], []
for epoch in range(num_epochs):
    for (real,) in dataloader:
        real = real.to(device)
        b = real.size(0)
        ones = torch.ones(b, device=device)
        zeros = torch.zeros(b, device=device)
        fake = netG(torch.randn(b, nz, 1, 1, device=device))

        netD.zero_grad()
        errD = bce(netD(real), 0.9 * ones) + bce(netD(fake.detach()), zeros)
        errD.backward()
        optimizerD.step()

        netG.zero_grad()
        errG = bce(netD(fake), ones)
        errG.backward()
        optimizerG.step()

        G_losses.append(errG.item())
        D_losses.append(errD.item())
    print("[%d/%d] Loss_D: %.3f Loss_G: %.3f" % (epoch + 1, num_epochs, D_losses[-1], G_losses[-1]))
# %%
# Step 4: compare the samples with sprites that neither network saw
netG.eval()
with torch.no_grad():
    samples = netG(torch.randn(32, nz, 1, 1, device=device)).cpu()
print("gap between mean images: %.3f" % (samples.mean(0) - held_out.mean(0)).abs().mean().item())
print("distance to nearest real: %.3f" % torch.cdist(samples.flatten(1), held_out.flatten(1)).amin(1).mean().item())
strip = torch.cat(list(samples[:8]), dim=2).permute(1, 2, 0)
Image.fromarray(((strip + 1) * 127.5).to(torch.uint8).numpy()).save("generated.png")
