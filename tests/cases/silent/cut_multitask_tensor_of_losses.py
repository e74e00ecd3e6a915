# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(114)
device = "cuda" if torch.cuda.is_available() else "cpu"

molecule = torch.randn(256, 8)
solubility = molecule[:, :2].sum(1, keepdim=True)
toxic = (molecule[:, 4] > molecule[:, 5]).long()
assays = DataLoader(TensorDataset(molecule, solubility, toxic), batch_size=32, shuffle=True)
# %%
class Learner:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 3)).to(device)
        self.log_var = nn.Parameter(torch.zeros(2, device=device))  # learned task weights
        self.opt = torch.optim.Adam([*self.net.parameters(), self.log_var], lr=1e-2)

    def objective(self, x, sol, tox):
        out = self.net(x)
        parts = [F.mse_loss(out[:, :1], sol), F.cross_entropy(out[:, 1:], tox)]
        per_task = torch.tensor(parts, device=device)
        return (per_task * torch.exp(-self.log_var) + self.log_var).sum()

    def fit(self, data, epochs):
        for epoch in range(epochs):
            for batch in data:
                total = self.objective(*(t.to(device) for t in batch))
                self.opt.zero_grad()
                total.backward()
                self.opt.step()
            print(f"epoch {epoch}: {total.item():.3f}")
# %%
learner = Learner()
learner.fit(assays, epochs=10)
