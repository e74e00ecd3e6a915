# %%
# writes the data files
import numpy as np

_n = np.arange(28)
np.savetxt("lines.txt", np.r_[np.c_[_n, (_n + 1) % 28], np.c_[_n, (_n + 5) % 28]] + 1, fmt="%d")
np.savez("buses.npz", x=np.random.default_rng(15).random((28, 4), dtype="float32"), load=np.linspace(0, 1, 28, dtype="float32"))
# %%
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(5)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
archive = np.load("buses.npz")
buses, load = (torch.from_numpy(archive[k]).to(device) for k in ("x", "load"))
lines = np.loadtxt("lines.txt", dtype=np.int64)
src, dst = torch.from_numpy(lines).T.to(device)
# %%
model = nn.ModuleDict({"msg": nn.Linear(4, 8), "own": nn.Linear(4, 8), "out": nn.Linear(8, 1)}).to(device)

def propagate(x):
    messages = model.msg(x[src])
    h = model.own(x).index_add(0, dst, messages)
    return model.out(h.relu()).ravel()
# %%
opt = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
history = []
for step in range(10):
    loss = F.mse_loss(propagate(buses), load)
    opt.zero_grad()
    loss.backward()
    opt.step()
    history.append(loss.item())
print(history[0], "->", history[-1])
