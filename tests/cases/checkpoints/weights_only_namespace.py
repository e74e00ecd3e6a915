# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from argparse import Namespace

torch.manual_seed(25)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
opts = Namespace(lags=12, hidden=23, lr=0.01, steps=8)
level = torch.sin(torch.arange(130) / 4.0).to(device)
windows = level.unfold(0, opts.lags + 1, 1)

def build(lags, hidden):
    return nn.Sequential(nn.Linear(lags, hidden), nn.Tanh(), nn.Linear(hidden, 1)).to(device)

def save_snapshot(path, model, optimizer):
    torch.save({"options": opts, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, path)

def resume(path):
    snapshot = torch.load(path, map_location=device)
    model = build(opts.lags, opts.hidden)
    model.load_state_dict(snapshot["model"])
    optimizer = torch.optim.Adam(model.parameters())
    optimizer.load_state_dict(snapshot["optimizer"])
    print("resumed a run with", snapshot["options"])
    return model, optimizer

# %%
tide = build(opts.lags, opts.hidden)
opt = torch.optim.Adam(tide.parameters(), lr=opts.lr)
for _ in range(opts.steps):
    opt.zero_grad()
    F.mse_loss(tide(windows[:, :-1]), windows[:, -1:]).backward()
    opt.step()
save_snapshot("tide.ckpt", tide, opt)

# %%
tide_again, opt_again = resume("tide.ckpt")
