# %%
import torch
import torch.nn.functional as F
from torch import nn
from sklearn.model_selection import KFold

torch.manual_seed(9)
device = "cuda" if torch.cuda.is_available() else "cpu"

cultivar = torch.arange(180) % 3
chemistry = torch.randn(3, 10)[cultivar] + 0.5 * torch.randn(180, 10)
# %%
def make_net():
    return nn.Sequential(nn.Linear(10, 20), nn.ReLU(), nn.Linear(20, 3)).to(device)


def run_epoch(net, optimizer, rows):
    net.train()
    for part in torch.as_tensor(rows).split(24):
        optimizer.zero_grad()
        loss = F.cross_entropy(net(chemistry[part].to(device)), cultivar[part].to(device))
        loss.backward()
        optimizer.step()


net = make_net()
optimizer = torch.optim.Adam(net.parameters(), lr=1e-2)
# %%
scores = []
for fit_rows, held_out in KFold(3, shuffle=True, random_state=0).split(chemistry):
    net = make_net()  # fresh weights for each fold
    for epoch in range(8):
        run_epoch(net, optimizer, fit_rows)
    with torch.no_grad():
        scores.append((net(chemistry[held_out].to(device)).argmax(1).cpu() == cultivar[held_out]).float().mean().item())
print(scores)
