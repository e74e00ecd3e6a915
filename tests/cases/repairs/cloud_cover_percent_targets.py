# %%
# writes the data files
import numpy as np
import pandas as pd

rng = np.random.default_rng(28)
np.save("sky.npy", rng.random((40, 3, 8, 8), dtype="float32"))
share = rng.integers(0, 101, 40)
share[:2] = 100, 0
pd.DataFrame({"frame": np.arange(40), "cover": share}).to_csv("observer.csv", index=False)

# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(46)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
sky = torch.from_numpy(np.load("sky.npy")).to(device)
observer = pd.read_csv("observer.csv")
cover = torch.tensor(observer["cover"].values, dtype=torch.float32, device=device)

# %%
net = nn.Sequential(nn.Conv2d(3, 1, 3), nn.Sigmoid()).to(device)
opt = torch.optim.Adam(net.parameters(), 0.01)

# %%
for epoch in range(8):
    cloudy_share = net(sky).mean(dim=(1, 2, 3))
    loss = F.binary_cross_entropy(cloudy_share, cover)
    opt.zero_grad()
    loss.backward()
    opt.step()
