# %%
import os
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(3)
rng = np.random.default_rng(3)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
HEIGHT, WIDTH = 24, 40
os.makedirs("roads", exist_ok=True)
for i in range(12):
    road = np.zeros((48, 80), dtype=np.uint8)
    road[20 + i:, 10:70] = 1
    Image.fromarray(road).save(f"roads/{i}_mask.png")
    Image.fromarray((road[..., None] * 120 + rng.integers(0, 90, (48, 80, 3))).astype(np.uint8)).save(f"roads/{i}.png")
# %%
def load_pair(i):
    image = torch.from_numpy(np.array(Image.open(f"roads/{i}.png"))).permute(2, 0, 1) / 255
    image = F.interpolate(image[None], size=(HEIGHT, WIDTH), mode="bilinear")[0]
    mask = Image.open(f"roads/{i}_mask.png").resize((HEIGHT, WIDTH), Image.Resampling.NEAREST)
    return image, torch.from_numpy(np.array(mask)).long()

loader = DataLoader([load_pair(i) for i in range(12)], batch_size=4, shuffle=True)
net = nn.Sequential(nn.Conv2d(3, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 2, 1)).to(device)
optimizer = torch.optim.Adam(net.parameters(), lr=0.02)
# %%
for epoch in range(3):
    for images, masks in loader:
        loss = F.cross_entropy(net(images.to(device)), masks.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
