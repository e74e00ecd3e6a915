# %%
import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(30)
rng = np.random.default_rng(30)
device = "cuda" if torch.cuda.is_available() else "cpu"
FIELDS = {"site": 18, "advert": 11, "hour": 24, "gadget": 4}
impressions = np.stack([rng.integers(n, size=256) for n in FIELDS.values()], axis=1)
clicked = (rng.random(256) < 0.2).astype("float32")
# %%
offsets = np.cumsum([0, *FIELDS.values()])[:-1]
impressions += offsets
print(impressions[:3])
# %%
class FactorisationMachine(nn.Module):
    def __init__(self, n_features, k=6):
        super().__init__()
        self.linear = nn.EmbeddingBag(n_features, 1, mode="sum")
        self.factors = nn.Embedding(n_features, k)

    def forward(self, x):
        first = self.linear(x).squeeze(1)
        v = self.factors(x)
        return first + 0.5 * (v.sum(1).pow(2) - v.pow(2).sum(1)).sum(1)
# %%
offsets = np.cumsum([0, *FIELDS.values()])[:-1]
impressions += offsets
print(impressions[:3])
# %%
fm = FactorisationMachine(sum(FIELDS.values())).to(device)
opt = torch.optim.Adagrad(fm.parameters(), lr=0.05)
feed = DataLoader(TensorDataset(torch.tensor(impressions), torch.tensor(clicked)), batch_size=64)
# %%
for x, y in feed:
    loss = nn.functional.binary_cross_entropy_with_logits(fm(x.to(device)), y.to(device))
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
