# %%
import math
import torch
import torch.nn as nn

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
net = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 1)).to(device)
optimizer = torch.optim.Adam(net.parameters(), lr=1e-2)

def residual(points):
    points = points.clone().requires_grad_()
    du = torch.autograd.grad(net(points).sum(), points, create_graph=True)[0]
    u_xx = torch.autograd.grad(du[:, 0].sum(), points, create_graph=True)[0][:, 0]
    return du[:, 1] - 0.1 * u_xx
# %%
x0 = torch.linspace(0, 1, 32, device=device)
start_points = torch.stack([x0, torch.zeros_like(x0)], dim=1)
initial_loss = (net(start_points).squeeze(1) - torch.sin(math.pi * x0)).pow(2).mean()
print("misfit at t = 0:", initial_loss.item())
# %%
for it in range(300):
    optimizer.zero_grad()
    pde_loss = residual(torch.rand(64, 2, device=device)).pow(2).mean()
    loss = pde_loss + 10 * initial_loss
    loss.backward()
    optimizer.step()
print(loss.item())
