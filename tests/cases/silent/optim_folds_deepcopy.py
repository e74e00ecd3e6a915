# %%
import copy
import torch
import torch.nn.functional as F
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold
from torch import nn

torch.manual_seed(110)
device = "cuda" if torch.cuda.is_available() else "cpu"

wine = load_wine()
chem = torch.tensor((wine.data - wine.data.mean(0)) / wine.data.std(0), dtype=torch.float32, device=device)
cultivar = torch.tensor(wine.target, device=device)
template = nn.Sequential(nn.Linear(13, 20), nn.ReLU(), nn.Linear(20, 3)).to(device)
initial = copy.deepcopy(template.state_dict())
# %%
def run_fold(train_idx, test_idx):
    net = copy.deepcopy(template)
    opt = torch.optim.Adam(template.parameters(), lr=1e-2)
    for _ in range(40):
        net.zero_grad()
        loss = F.cross_entropy(net(chem[train_idx]), cultivar[train_idx])
        loss.backward()
        opt.step()
    with torch.no_grad():
        return (net(chem[test_idx]).argmax(1) == cultivar[test_idx]).float().mean().item()
# %%
folds = StratifiedKFold(3, shuffle=True, random_state=0).split(wine.data, wine.target)
fold_scores = [run_fold(a, b) for a, b in folds]
print(fold_scores)
