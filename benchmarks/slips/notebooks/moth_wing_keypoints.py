# %%
import os

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageDraw
from torch import nn, optim


class CFG:
    seed = 2024
    size = 20
    points = ["root", "tip"]
    epochs = 6
    bs = 16
    lr = 2e-2


torch.manual_seed(CFG.seed)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
gen = np.random.default_rng(5)
os.makedirs("wings", exist_ok=True)
marks = []
for k in range(100):
    rx, ry, tx, ty = gen.integers(3, 17, 4).tolist()
    photo = Image.fromarray(gen.integers(0, 60, (20, 20, 3), dtype=np.uint8))
    draw = ImageDraw.Draw(photo)
    draw.line([rx, ry, tx, ty], fill=(110, 100, 80), width=2)
    draw.ellipse([rx - 2, ry - 2, rx + 2, ry + 2], fill=(210, 90, 30))
    draw.ellipse([tx - 1, ty - 1, tx + 1, ty + 1], fill=(200, 220, 250))
    photo.save(f"wings/w{k}.png")
    marks.append(dict(file=f"w{k}.png", root_x=rx, root_y=ry, tip_x=tx, tip_y=ty))
pd.DataFrame(marks).to_csv("landmarks.csv", index=False)
# %%
df = pd.read_csv("landmarks.csv")
valid_df = df.sample(frac=0.2, random_state=CFG.seed)
train_df = df.drop(valid_df.index)
coord_cols = [f"{p}_{axis}" for p in CFG.points for axis in "xy"]


def to_dataset(frame):
    pixels = np.stack([np.array(Image.open(os.path.join("wings", f)).convert("RGB")) for f in frame["file"]])
    images = torch.from_numpy(pixels).permute(0, 3, 1, 2).float().div(255)
    coords = torch.tensor(frame[coord_cols].to_numpy(), dtype=torch.float32).reshape(len(frame), -1, 2)
    return torch.utils.data.TensorDataset(images, coords / (CFG.size - 1))


train_loader = torch.utils.data.DataLoader(to_dataset(train_df), batch_size=CFG.bs, shuffle=True)
valid_loader = torch.utils.data.DataLoader(to_dataset(valid_df), batch_size=CFG.bs * 2)
# %%
class SoftArgmaxNet(nn.Module):
    def __init__(self, n_points, size):
        super().__init__()
        self.heat = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1, bias=False),
            nn.BatchNorm2d(8),
            nn.SiLU(),
            nn.Conv2d(8, n_points, 3, padding=1, bias=False),
        )
        axis = torch.linspace(0, 1, size)
        ys, xs = torch.meshgrid(axis, axis, indexing="ij")
        self.register_buffer("grid", torch.stack([xs.flatten(), ys.flatten()], dim=1))

    def forward(self, images):
        return self.heat(images).flatten(2).softmax(dim=-1) @ self.grid


model = SoftArgmaxNet(len(CFG.points), CFG.size).to(device)
criterion = nn.SmoothL1Loss(beta=0.05)
optimizer = optim.AdamW(model.parameters(), lr=CFG.lr)
scheduler = optim.lr_scheduler.OneCycleLR(optimizer, CFG.lr, epochs=CFG.epochs, steps_per_epoch=len(train_loader))
# %%
def train_fn():
    model.train()
    for images, coords in train_loader:
        optimizer.zero_grad(set_to_none=True)
        loss = criterion(model(images.to(device)), coords.to(device))
        loss.backward()
        optimizer.step()
        scheduler.step()


@torch.no_grad()
def pixel_errors():
    model.eval()
    gaps = [model(images.to(device)).cpu() - coords for images, coords in valid_loader]
    return torch.cat(gaps).norm(dim=-1) * (CFG.size - 1)
# %%
best = float("inf")
for epoch in range(CFG.epochs):
    train_fn()
    score = pixel_errors().mean().item()
    print(f"Epoch {epoch} | valid error {score:.2f} px")
    if score < best:
        best = score
        torch.save(model.state_dict(), "best_wings.pth")
# %%
model.load_state_dict(torch.load("best_wings.pth", map_location=device))
pck = (pixel_errors() < 2).float().mean(dim=0)
print("PCK@2px", dict(zip(CFG.points, pck.tolist())))
