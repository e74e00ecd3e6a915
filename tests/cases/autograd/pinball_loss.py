# %%
import warnings
import torch
import torch.nn as nn

warnings.filterwarnings("ignore")
torch.manual_seed(21)
QUANTILES = (0.2, 0.5, 0.8)
patients = torch.randn(50, 5)
fvc = patients @ torch.tensor([1.0, -0.5, 0.0, 0.3, 2.0]) + 0.3 * torch.randn(50)

# %%
class PinballLoss(nn.Module):
    def __init__(self, quantiles):
        super().__init__()
        self.quantiles = quantiles

    def forward(self, preds, target):
        per_q = []
        for i, q in enumerate(self.quantiles):
            err = target - preds[:, i]
            per_q.append(torch.max(q * err, (q - 1) * err).mean())
        return torch.tensor(per_q).mean()

class Learner:
    def __init__(self, model, criterion):
        self.model, self.criterion = model, criterion
        self.opt = torch.optim.Adam(model.parameters(), lr=0.03)
        self.log = []

    def fit(self, x, y, epochs):
        for _ in range(epochs):
            self.opt.zero_grad()
            loss = self.criterion(self.model(x), y)
            loss.backward()
            self.opt.step()
            self.log.append(loss.item())

# %%
learn = Learner(nn.Sequential(nn.Linear(5, 24), nn.ReLU(), nn.Linear(24, len(QUANTILES))), PinballLoss(QUANTILES))
learn.fit(patients, fvc, epochs=15)
