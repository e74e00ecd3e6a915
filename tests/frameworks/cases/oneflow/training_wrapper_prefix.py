# %%
import tempfile

import oneflow as flow
from oneflow import nn

flow.manual_seed(23)
readings = flow.randn(20, 8)
faulty = (readings[:, 0] > 0).long()
run_dir = tempfile.mkdtemp(prefix="run", dir=".")


def detector():
    return nn.Sequential(nn.Linear(8, 14), nn.ReLU(), nn.Linear(14, 2))

# %%
class WithLoss(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network
        self.criterion = nn.CrossEntropyLoss()

    def forward(self, x, y):
        return self.criterion(self.network(x), y)


task = WithLoss(detector())
sgd = flow.optim.SGD(task.parameters(), lr=0.1)
for _ in range(5):
    task(readings, faulty).backward()
    sgd.step()
    sgd.zero_grad()
flow.save(task.state_dict(), run_dir)

# %%
deployed = detector()
params = flow.load(run_dir)
deployed.load_state_dict(params)
deployed.eval()
with flow.no_grad():
    alarms = deployed(readings)
