# %%
# Cleaning stained receipt scans with a one-level U-Net
import random
from pathlib import Path

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch.utils.data import DataLoader, Dataset

SEED = 31
random.seed(SEED)
torch.manual_seed(SEED)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
rng = np.random.default_rng(SEED)
for folder in ("scans/dirty", "scans/clean"):
    Path(folder).mkdir(parents=True, exist_ok=True)
for n in range(48):
    page = Image.new("L", (24, 24), 255)
    pen = ImageDraw.Draw(page)
    for row in range(int(rng.integers(1, 4)), 23, 4):
        start = int(rng.integers(0, 10))
        pen.line([(start, row), (start + int(rng.integers(4, 14)), row)], fill=20)
    stain = np.linspace(rng.uniform(0.5, 1), rng.uniform(0.5, 1), 24)
    spoiled = np.asarray(page) * stain + rng.normal(0, 15, (24, 24))
    page.save(f"scans/clean/{n:03d}.png")
    Image.fromarray(spoiled.clip(0, 255).astype(np.uint8)).save(f"scans/dirty/{n:03d}.png")
# %%
def load_gray(path):
    with Image.open(path) as im:
        return torch.from_numpy(np.array(im.convert("L"), dtype=np.float32) / 255).unsqueeze(0)


class ScanPairs(Dataset):
    def __init__(self, files, crop=None):
        self.pairs = [(load_gray(f), load_gray(Path("scans/clean") / f.name)) for f in files]
        self.crop = crop

    def __len__(self):
        return len(self.pairs)

    def __getitem__(self, idx):
        dirty, clean = self.pairs[idx]
        if self.crop:
            i = random.randint(0, dirty.shape[1] - self.crop)
            j = random.randint(0, dirty.shape[2] - self.crop)
            dirty = dirty[:, i:i + self.crop, j:j + self.crop]
            clean = clean[:, i:i + self.crop, j:j + self.crop]
        return dirty, clean


files = sorted(Path("scans/dirty").glob("*.png"))
random.shuffle(files)
train_dl = DataLoader(ScanPairs(files[:40], crop=16), batch_size=8, shuffle=True)
val_dl = DataLoader(ScanPairs(files[40:]), batch_size=4)
# %%
class UNet(nn.Module):
    def __init__(self, w=8):
        super().__init__()
        self.enc = nn.Conv2d(1, w, 3, padding=1)
        self.mid = nn.Conv2d(w, 2 * w, 3, padding=1)
        self.up = nn.ConvTranspose2d(2 * w, w, 2, stride=2)
        self.dec = nn.Conv2d(2 * w, 1, 3, padding=1)

    def forward(self, x):
        skip = F.relu(self.enc(x - 0.5))
        low = F.relu(self.mid(F.max_pool2d(skip, 2)))
        return x + self.dec(torch.cat([skip, F.relu(self.up(low))], dim=1))


net = UNet().to(device)
opt = torch.optim.Adam(net.parameters(), lr=8e-3)
# %%
for epoch in range(8):
    net.train()
    losses = []
    for dirty, clean in train_dl:
        dirty, clean = dirty.to(device), clean.to(device)
        loss = F.mse_loss(net(dirty), clean)
        opt.zero_grad()
        loss.backward()
        opt.step()
        losses.append(loss.item())
    print(f"epoch {epoch + 1}: mse {np.mean(losses):.4f}")
# %%
def psnr(a, b):
    return -10 * torch.log10((a - b).pow(2).mean(dim=(1, 2, 3)))


net.eval()
before, after = [], []
with torch.no_grad():
    for dirty, clean in val_dl:
        dirty, clean = dirty.to(device), clean.to(device)
        restored = net(dirty).clamp(0, 1)
        before += psnr(dirty, clean).tolist()
        after += psnr(restored, clean).tolist()
print(f"PSNR {np.mean(before):.1f} dB -> {np.mean(after):.1f} dB")
Image.fromarray((restored[0, 0] * 255).round().byte().cpu().numpy()).save("preview.png")
