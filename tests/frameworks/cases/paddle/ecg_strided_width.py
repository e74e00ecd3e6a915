# %%
import numpy as np
import paddle
from paddle import nn

paddle.seed(6)
SAMPLES = 120


class Heartbeats(paddle.io.Dataset):
    def __init__(self, count):
        rng = np.random.default_rng(6)
        self.signals = rng.normal(size=(count, 2, SAMPLES)).astype("float32")
        self.rhythms = rng.integers(0, 3, count).astype("int64")

    def __len__(self):
        return len(self.signals)

    def __getitem__(self, i):
        return {"signal": self.signals[i], "rhythm": self.rhythms[i]}


batches = paddle.io.DataLoader(Heartbeats(20), batch_size=5)

# %%
def stage(c_in, c_out):
    return nn.Sequential(nn.Conv1D(c_in, c_out, 5, stride=2, padding=2), nn.BatchNorm1D(c_out), nn.ReLU())


class RhythmNet(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stages = nn.Sequential(stage(2, 6), stage(6, 12), stage(12, 12))
        self.dense = nn.Linear(in_features=12 * (SAMPLES // 4), out_features=32)
        self.classify = nn.Linear(32, 3)

    def forward(self, signal):
        features = paddle.flatten(self.stages(signal), start_axis=1)
        return self.classify(nn.functional.relu(self.dense(features)))


net = RhythmNet()
optimizer = paddle.optimizer.Adam(parameters=net.parameters())

# %%
costs = []
for batch in batches:
    cost = nn.functional.cross_entropy(net(batch["signal"]), batch["rhythm"])
    cost.backward()
    optimizer.step()
    optimizer.clear_grad()
    costs.append(cost.item())
