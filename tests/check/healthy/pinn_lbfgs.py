# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(21)
device = "cuda" if torch.cuda.is_available() else "cpu"

# Solve u'' = -u with u(0) = 0 and u(pi / 2) = 1.
model = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1)).to(device, torch.float64)
grid = torch.linspace(0, torch.pi / 2, 40, device=device, dtype=torch.float64)[:, None]
boundary = torch.tensor([[0.0], [1.0]], device=device, dtype=torch.float64)
optimizer = torch.optim.LBFGS(model.parameters(), lr=1.0, max_iter=15, line_search_fn="strong_wolfe")


def closure():
    optimizer.zero_grad()
    x = grid.clone().requires_grad_()
    u = model(x)
    (du,) = torch.autograd.grad(u.sum(), x, create_graph=True)
    (ddu,) = torch.autograd.grad(du.sum(), x, create_graph=True)
    loss = (ddu + u).square().mean() + F.mse_loss(u[[0, -1]], boundary)
    loss.backward()
    return loss
# %%
for step in range(8):
    optimizer.step(closure)
with torch.no_grad():
    print("largest error", (model(grid) - grid.sin()).abs().max().item())
