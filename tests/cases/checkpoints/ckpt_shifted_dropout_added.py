# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
torch.manual_seed(17)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
descriptors, solubility = torch.randn(70, 15).to(device), torch.randn(70, 1).to(device)

class SolubilityMLP(nn.Module):
    def __init__(self, sizes, dropout=0.0):
        super().__init__()
        layers = []
        for n_in, n_out in zip(sizes, sizes[1:]):
            layers += [nn.Linear(n_in, n_out), nn.ReLU()]
            if dropout:
                layers.append(nn.Dropout(dropout))
        self.mlp = nn.Sequential(*layers, nn.Linear(sizes[-1], 1))

    def forward(self, x):
        return self.mlp(x)
# %%
baseline = SolubilityMLP([15, 26, 26]).to(device)
opt = torch.optim.Adam(baseline.parameters(), lr=0.01)
for _ in range(10):
    opt.zero_grad()
    F.mse_loss(baseline(descriptors), solubility).backward()
    opt.step()
torch.save(baseline.state_dict(), "solubility.pt")
# %%
# Monte Carlo dropout on the trained weights, for error bars
mc_model = SolubilityMLP([15, 26, 26], dropout=0.2).to(device)
trained = torch.load("solubility.pt")
mc_model.load_state_dict(trained)
with torch.no_grad():
    spread = torch.stack([mc_model(descriptors) for _ in range(8)]).std(0)
