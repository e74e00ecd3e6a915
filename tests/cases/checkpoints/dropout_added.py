# %%
import os, tempfile
import torch
import torch.nn as nn

torch.manual_seed(10)
PATH = os.path.join(tempfile.mkdtemp(), "moa_baseline.pth")
genes = torch.randn(40, 18)
moa = (genes[:, :4] > 0).float()

def build_mlp(cfg):
    layers, width = [], 18
    for h in cfg["hidden"]:
        layers += [nn.Linear(width, h), nn.ReLU()]
        if cfg["dropout"]:
            layers.append(nn.Dropout(cfg["dropout"]))
        width = h
    return nn.Sequential(*layers, nn.Linear(width, 4))

# %%
# exp01: baseline
exp01 = {"hidden": [24, 24, 24], "dropout": 0.0}
baseline = build_mlp(exp01)
opt = torch.optim.Adam(baseline.parameters(), 0.01)
for _ in range(10):
    opt.zero_grad()
    nn.functional.binary_cross_entropy_with_logits(baseline(genes), moa).backward()
    opt.step()
torch.save(baseline.state_dict(), PATH)

# %%
# exp02: it overfits, so carry on from exp01 with some dropout
exp02 = {**exp01, "dropout": 0.25}
regularised = build_mlp(exp02)
saved = torch.load(PATH)
regularised.load_state_dict(saved)
