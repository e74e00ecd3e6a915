# %%
import copy
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(8)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
loader = DataLoader(TensorDataset(X[:1400], y[:1400]), batch_size=64, shuffle=True)
# %%
def mlp(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.BatchNorm1d(64), nn.ReLU(), nn.Linear(64, outputs))


class BYOL(nn.Module):
    def __init__(self):
        super().__init__()
        self.online, self.predictor = mlp(64, 16), mlp(16, 16)
        self.target = copy.deepcopy(self.online)

    def forward(self, a, b):
        with torch.no_grad():
            goal = self.target(b)
        return -F.cosine_similarity(self.predictor(self.online(a)), goal).mean()


model = BYOL().to(device)
optimizer = torch.optim.Adam([*model.online.parameters(), *model.predictor.parameters()], lr=3e-3)
# %%
losses = []
for epoch in range(4):
    for xb, _ in loader:
        a, b = ((xb + 0.15 * torch.randn_like(xb)).to(device) for _ in range(2))
        loss = model(a, b) + model(b, a)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        with torch.no_grad():
            for slow, fast in zip(model.target.parameters(), model.online.parameters()):
                slow.lerp_(fast, 0.02)
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
