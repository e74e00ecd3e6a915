# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(12)
rng = np.random.default_rng(12)
device = "cuda" if torch.cuda.is_available() else "cpu"
TASKS = {"garment": ["shirt", "dress", "coat", "jeans", "skirt", "scarf"], "colour": ["black", "white", "red", "blue", "green"]}
catalogue = pd.DataFrame({task: rng.integers(len(names), size=96) for task, names in TASKS.items()})
photo_features = torch.randn(96, 20)
# %%
def fetch(rows):
    return photo_features[rows], torch.tensor(catalogue.loc[rows, sorted(TASKS)].to_numpy())

shelf = DataLoader(range(len(catalogue)), batch_size=16, collate_fn=fetch)
# %%
class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(20, 24), nn.ReLU())
        self.heads = nn.ModuleDict({task: nn.Linear(24, len(names)) for task, names in TASKS.items()})

    def forward(self, x):
        h = self.trunk(x)
        return [head(h) for head in self.heads.values()]

def joint_loss(outputs, targets):
    return sum(F.cross_entropy(out, t) for out, t in zip(outputs, targets.unbind(1)))

tagger = Tagger().to(device)
opt = torch.optim.Adam(tagger.parameters(), lr=5e-3)
# %%
seen = 0
for x, targets in shelf:
    loss = joint_loss(tagger(x.to(device)), targets.to(device))
    opt.zero_grad()
    loss.backward()
    opt.step()
    seen += len(x)
print(seen, loss.item())
