# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(5)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
def make_mlp(cfg):
    layers, width = [], cfg["bands"]
    for hidden in cfg["hidden"]:
        layers += [nn.Linear(width, hidden), nn.SiLU()]
        if cfg["dropout"] > 0:
            layers.append(nn.Dropout(cfg["dropout"]))
        width = hidden
    return nn.Sequential(*layers, nn.Linear(width, cfg["outputs"]))

class SoilNet(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.body = make_mlp(cfg)

    def forward(self, spectra):
        return self.body(spectra)

# %%
train_cfg = {"bands": 34, "hidden": [26, 26], "outputs": 3, "dropout": 0.15}
spectra = torch.randn(90, 34, device=device)
nutrients = spectra[:, :3] * 0.5 + spectra[:, 10:13]
trained = SoilNet(train_cfg).to(device)
opt = torch.optim.Adam(trained.parameters(), lr=0.01)
for _ in range(10):
    opt.zero_grad()
    F.mse_loss(trained(spectra), nutrients).backward()
    opt.step()
torch.save(trained.state_dict(), "soil.pth")

# %%
def restore(path, cfg):
    net = SoilNet(cfg)
    state = torch.load(path, map_location="cpu")
    net.load_state_dict(state)
    return net.to(device).eval()

serve_cfg = {**train_cfg, "dropout": 0.0}

# %%
served = restore("soil.pth", serve_cfg)
with torch.no_grad():
    estimates = served(spectra)
print(estimates[:2])
