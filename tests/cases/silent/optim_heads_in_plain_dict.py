# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(11)
device = "cuda" if torch.cuda.is_available() else "cpu"

molecules = torch.randn(200, 8).to(device)
assays = {"solubility": molecules[:, :2].sum(1, keepdim=True), "toxicity": molecules[:, 2:4].prod(1, keepdim=True), "binding": -2 * molecules[:, 5:6]}
# %%
class MultiAssay(nn.Module):
    def __init__(self, tasks):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(8, 32), nn.Tanh())
        self.heads = {task: nn.Linear(32, 1).to(device) for task in tasks}

    def forward(self, x):
        shared = self.trunk(x)
        return {task: head(shared) for task, head in self.heads.items()}


qsar = MultiAssay(assays).to(device)
opt = torch.optim.Adam(qsar.parameters(), lr=2e-2)
# %%
for step in range(200):
    predicted = qsar(molecules)
    loss = sum(F.mse_loss(predicted[task], assays[task]) for task in assays)
    qsar.zero_grad()
    loss.backward()
    opt.step()
    if step % 40 == 0:
        print(step, round(loss.item(), 3))
