# %%
import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from PIL import Image

torch.manual_seed(8)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
HEIGHT, WIDTH = 16, 48
rng = np.random.default_rng(5)
plates = [Image.fromarray(rng.integers(0, 255, (30 + i, 100 + 2 * i), dtype=np.uint8)) for i in range(10)]
country = torch.arange(10, device=device) % 3

# %%
def to_tensor(picture):
    small = picture.resize((HEIGHT, WIDTH))
    return torch.from_numpy(np.array(small)).float() / 255

batch = torch.stack([to_tensor(p) for p in plates]).to(device)

# %%
class ColumnReader(nn.Module):
    """Reads a plate from left to right, one column of pixels a step."""

    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(HEIGHT, 24, batch_first=True)
        self.fc = nn.Linear(24, 3)

    def forward(self, x):
        columns = x.transpose(1, 2)
        return self.fc(self.rnn(columns)[0][:, -1])

# %%
reader = ColumnReader().to(device)
loss = F.cross_entropy(reader(batch), country)
loss.backward()
