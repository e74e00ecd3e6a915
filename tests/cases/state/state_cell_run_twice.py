# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
torch.manual_seed(14)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# %%
spectra = torch.rand(42, 60)
mineral = torch.randint(0, 5, (42,))
# %%
# add the channel axis
spectra = spectra.unsqueeze(1)
# %%
raman_net = nn.Sequential(nn.Conv1d(1, 6, 5), nn.ReLU(), nn.AdaptiveMaxPool1d(4), nn.Flatten(), nn.Linear(24, 5)).to(device)
opt = torch.optim.Adam(raman_net.parameters())

def fit(x, y, batch=14):
    for xb, yb in zip(x.split(batch), y.split(batch)):
        opt.zero_grad()
        loss = F.cross_entropy(raman_net(xb.to(device)), yb.to(device))
        loss.backward()
        opt.step()
    return loss.item()
# %%
# add the channel axis
spectra = spectra.unsqueeze(1)
# %%
fit(spectra, mineral)
