# %%
import numpy as np
import paddle
import paddle.nn as nn
from paddle.io import DataLoader, Dataset

paddle.seed(1)
rng = np.random.default_rng(1)
photos = rng.integers(0, 256, size=(12, 18, 22, 3), dtype=np.uint8)
diseased = rng.integers(0, 2, size=12)

# %%
def prepare(photo):
    return photo.astype("float32") / 255.0


class Leaves(Dataset):
    def __getitem__(self, idx):
        return prepare(photos[idx]), diseased[idx]

    def __len__(self):
        return len(photos)


train_loader = DataLoader(Leaves(), batch_size=4)

# %%
class LeafNet(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2D(in_channels=3, out_channels=8, kernel_size=3)
        self.pool = nn.AdaptiveAvgPool2D(1)
        self.fc = nn.Linear(8, 2)

    def forward(self, x):
        x = nn.functional.relu(self.conv(x))
        return self.fc(self.pool(x).flatten(1))


leafnet = LeafNet()
criterion = nn.CrossEntropyLoss()
optim = paddle.optimizer.Adam(0.005, parameters=leafnet.parameters())

# %%
running = []
for pictures, answers in train_loader:
    loss = criterion(leafnet(pictures), answers)
    loss.backward()
    optim.step()
    optim.clear_grad()
    running.append(loss.item())
