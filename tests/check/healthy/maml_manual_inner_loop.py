# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.func import functional_call

torch.manual_seed(22)
device = "cuda" if torch.cuda.is_available() else "cpu"

model = nn.Sequential(nn.Linear(1, 24), nn.Tanh(), nn.Linear(24, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
# %%
losses = []
for step in range(60):
    optimizer.zero_grad()
    total = 0.0
    for task in range(4):
        x = 4 * torch.rand(20, 1, device=device) - 2
        y = (1 + torch.rand((), device=device)) * (x + torch.rand((), device=device)).sin()
        weights = dict(model.named_parameters())
        grads = torch.autograd.grad(F.mse_loss(model(x[:10]), y[:10]), list(weights.values()), create_graph=True)
        adapted = {key: w - 0.02 * g for (key, w), g in zip(weights.items(), grads)}
        loss = F.mse_loss(functional_call(model, adapted, x[10:]), y[10:]) / 4
        loss.backward()
        total += loss.item()
    optimizer.step()
    losses.append(total)
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
