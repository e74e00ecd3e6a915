# %%
import torch
import torch.nn.functional as F
from ignite.engine import create_supervised_trainer
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(122)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
strokes = torch.tensor(digits.data[:500] / 16, dtype=torch.float32)
written = torch.tensor(digits.target[:500])
postcodes = DataLoader(TensorDataset(strokes, written), batch_size=50, shuffle=True)
# %%
class Reader(nn.Module):
    def __init__(self, temperature=1.0):
        super().__init__()
        self.temperature = temperature
        self.mlp = nn.Sequential(nn.Linear(64, 32), nn.ELU(), nn.Linear(32, 10))

    def forward(self, pixels):
        confidence = F.softmax(self.mlp(pixels) / self.temperature, dim=-1)
        return confidence


def focal_loss(output, target, gamma=1.0):
    log_p = F.log_softmax(output, dim=-1).gather(1, target[:, None])
    return -((1 - log_p.exp()) ** gamma * log_p).mean()


reader = Reader().to(device)
sorter = create_supervised_trainer(reader, torch.optim.Adam(reader.parameters(), lr=1e-2), focal_loss, device=device)
# %%
sorter.run(postcodes, max_epochs=10)
print("focal loss", sorter.state.output)
