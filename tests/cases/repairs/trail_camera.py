# %%
import os
from pathlib import Path
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(6)
rng = np.random.default_rng(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
os.makedirs("camera", exist_ok=True)
for i in range(24):
    Image.fromarray(rng.integers(0, 256, (48, 48, 3), dtype=np.uint8)).save(f"camera/IMG_{4100 + i}.jpg")
card = {p: p.read_bytes() for p in sorted(Path("camera").iterdir())}
for i, (p, payload) in enumerate(card.items()):
    p.write_bytes(payload[:1100] if i == 17 else payload)
del card, p, payload
# %%
files = sorted(Path("camera").glob("*.jpg"))

def load(path):
    image = Image.open(path).convert("RGB").resize((24, 24))
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 255

loader = DataLoader(files, batch_size=8, collate_fn=lambda paths: torch.stack([load(p) for p in paths]))
# %%
model = nn.Sequential(nn.Conv2d(3, 6, 4, 2, 1), nn.ReLU(), nn.ConvTranspose2d(6, 3, 4, 2, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
# %%
for epoch in range(2):
    for batch in loader:
        batch = batch.to(device)
        loss = F.mse_loss(model(batch), batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
