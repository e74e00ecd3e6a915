# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(123)
device = "cuda" if torch.cuda.is_available() else "cpu"

activity = torch.arange(192) % 3
imu = torch.randn(192, 8, 3) * 0.6 + F.one_hot(activity, 3)[:, None, :]
recordings = DataLoader(TensorDataset(imu, activity), batch_size=24, shuffle=True)
# %%
class Wearable(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 12)  # time first
        self.label = nn.Linear(12, 3)

    def forward(self, window):
        batch, steps, channels = window.shape
        series = window.reshape(steps, batch, channels)
        states, _ = self.lstm(series)
        return self.label(states[-1])


wearable = Wearable().to(device)
opt = torch.optim.NAdam(wearable.parameters(), lr=1e-2)
# %%
for epoch in range(8):
    hits = 0
    for window, doing in recordings:
        guess = wearable(window.to(device))
        loss = F.cross_entropy(guess, doing.to(device))
        loss.backward()
        opt.step()
        opt.zero_grad()
        hits += (guess.argmax(1).cpu() == doing).sum().item()
    print(f"epoch {epoch}: accuracy {hits / len(imu):.2f}")
