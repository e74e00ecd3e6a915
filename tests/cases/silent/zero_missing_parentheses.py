# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(116)
device = "cuda" if torch.cuda.is_available() else "cpu"

weather = torch.randn(320, 7)
megawatts = torch.tanh(weather[:, :1]) + 0.5 * weather[:, 3:4] * weather[:, 4:5]
hours = DataLoader(TensorDataset(weather, megawatts), batch_size=32, shuffle=True)
grid_net = nn.Sequential(nn.Linear(7, 32), nn.Tanh(), nn.Linear(32, 1)).to(device)
solver = torch.optim.SGD(grid_net.parameters(), lr=0.15)
plateau = torch.optim.lr_scheduler.StepLR(solver, step_size=25, gamma=0.5)
# %%
def run_epoch(data):
    seen = []
    for conditions, output in data:
        solver.zero_grad
        loss = F.huber_loss(grid_net(conditions.to(device)), output.to(device))
        loss.backward()
        solver.step()
        seen.append(loss.item())
    return sum(seen) / len(seen)
# %%
trace = []
for epoch in range(30):
    trace.append(run_epoch(hours))
    plateau.step()
print([round(v, 3) for v in trace[::3]])
