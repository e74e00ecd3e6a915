# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(22)
device = "cuda" if torch.cuda.is_available() else "cpu"

activity = torch.arange(192) % 3
motion = 0.5 * torch.randn(192, 10, 3) + F.one_hot(activity)[:, None]
walks = DataLoader(TensorDataset(motion, activity), batch_size=32, shuffle=True)
# %%
class ActivityLSTM(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 16)
        self.label = nn.Linear(16, 3)

    def forward(self, x):
        batch, steps, channels = x.shape
        x = x.view(steps, batch, channels)
        out, _ = self.lstm(x)
        return self.label(out[-1])


har = ActivityLSTM().to(device)
opt = torch.optim.RMSprop(har.parameters(), lr=1e-2)
# %%
for epoch in range(10):
    for window, truth in walks:
        opt.zero_grad()
        loss = F.cross_entropy(har(window.to(device)), truth.to(device))
        loss.backward()
        opt.step()
    print(epoch, round(loss.item(), 3))
