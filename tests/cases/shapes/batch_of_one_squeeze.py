# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset, random_split

torch.manual_seed(8)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
cfg = dict(leads=3, width=14, rhythms=4, batch=12)
ecg = TensorDataset(torch.randn(169, cfg["leads"], 80), torch.randint(0, cfg["rhythms"], (169,)))
train_set, val_set = random_split(ecg, [96, 73])
loaders = {"train": DataLoader(train_set, cfg["batch"], shuffle=True), "val": DataLoader(val_set, cfg["batch"])}
# %%
class RhythmNet(nn.Module):
    def __init__(self, leads, width, rhythms, **_):
        super().__init__()
        self.body = nn.Sequential(nn.Conv1d(leads, width, 7), nn.ReLU(), nn.AdaptiveAvgPool1d(1))
        self.out = nn.Linear(width, rhythms)

    def forward(self, signal):
        pooled = self.body(signal).squeeze()
        return self.out(pooled)

net = RhythmNet(**cfg).to(device)
opt = torch.optim.Adam(net.parameters())
for signal, rhythm in loaders["train"]:
    opt.zero_grad()
    F.cross_entropy(net(signal.to(device)), rhythm.to(device)).backward()
    opt.step()
# %%
@torch.no_grad()
def predict(loader):
    net.eval()
    calls = []
    for signal, _ in loader:
        scores = net(signal.to(device))
        calls.append(scores.argmax(dim=1).cpu())
    return torch.cat(calls)

val_calls = predict(loaders["val"])
