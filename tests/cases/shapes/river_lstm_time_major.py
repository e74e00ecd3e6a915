# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
LOOKBACK = 30
readings = torch.randn(158, 3).cumsum(0) / 10
X = torch.stack([readings[i:i + LOOKBACK] for i in range(len(readings) - LOOKBACK)])
loader = DataLoader(TensorDataset(X, readings[LOOKBACK:, :1]), batch_size=16, shuffle=True)
# %%
class FlowLSTM(nn.Module):
    def __init__(self, n_inputs, hidden=10, layers=2):
        super().__init__()
        self.hidden, self.layers = hidden, layers
        self.lstm = nn.LSTM(n_inputs, hidden, layers)
        self.fc = nn.Linear(hidden, 1)

    def forward(self, x):
        h0 = torch.zeros(self.layers, x.size(0), self.hidden, device=x.device)
        c0 = torch.zeros_like(h0)
        out, _ = self.lstm(x, (h0, c0))
        return self.fc(out[:, -1])

model = FlowLSTM(3).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
# %%
for x, y in loader:
    loss = F.mse_loss(model(x.to(device)), y.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
