# %%
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(102)
device = "cuda" if torch.cuda.is_available() else "cpu"

defect = (torch.arange(320) % 2).float()
vibration = torch.randn(320, 6) * 0.5 + (2 * defect[:, None] - 1) * torch.rand(320, 1).add(0.4)
batches = DataLoader(TensorDataset(vibration, defect), batch_size=32, shuffle=True)
# %%
def weighted_bce(logit, target, pos_weight=2.0):
    p = torch.sigmoid(logit)
    return -(pos_weight * target * torch.log(p) + (1 - target) * torch.log(1 - p)).mean()


def fit(net, epochs):
    opt = torch.optim.Adam(net.parameters(), lr=2e-2)
    log = []
    for _ in range(epochs):
        for signal, flag in batches:
            loss = weighted_bce(net(signal.to(device)).squeeze(1), flag.to(device))
            opt.zero_grad()
            loss.backward()
            opt.step()
            log.append(loss.item())
    return log
# %%
detector = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 1)).to(device)
log = fit(detector, epochs=20)
print([round(v, 4) for v in log[::20]])
