# %%
import numpy as np
import torch
from torch import nn

torch.manual_seed(17)
raw = np.random.default_rng(17).random((40, 18, 18, 4), dtype=np.float32)  # R, G, B, NIR
patches = torch.from_numpy(raw)
cover = torch.randint(0, 5, (40,))

# %%
# Conv2d wants channels first
patches = patches.permute(0, 3, 1, 2)
print(patches.shape)

# %%
cnn = nn.Sequential(nn.Conv2d(4, 10, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(10, 5))
opt = torch.optim.Adam(cnn.parameters(), lr=0.01)

# %%
# Conv2d wants channels first
patches = patches.permute(0, 3, 1, 2)
print(patches.shape)

# %%
for idx in torch.randperm(40).split(10):
    loss = nn.functional.cross_entropy(cnn(patches[idx]), cover[idx])
    opt.zero_grad()
    loss.backward()
    opt.step()
