# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(27)
molecules = torch.randn(192, 7)
solubility = molecules @ torch.randn(7, 1)
# %%
def minibatches(x, y, size):
    order = torch.randperm(len(x))
    for start in range(0, len(x), size):
        xb = x[order[start:start + size]]
        yb = y[start:start + size]
        yield xb, yb

model = nn.Linear(7, 1)
opt = torch.optim.SGD(model.parameters(), lr=0.05)
decay = torch.optim.lr_scheduler.StepLR(opt, 5, 0.5)
# %%
for epoch in range(10):
    for xb, yb in minibatches(molecules, solubility, 32):
        opt.zero_grad()
        loss = F.mse_loss(model(xb), yb)
        loss.backward()
        opt.step()
    decay.step()
    print(epoch, loss.item())
