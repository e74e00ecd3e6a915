# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from sklearn.cluster import KMeans

torch.manual_seed(19)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
baskets = torch.cat([torch.randn(35, 16) + shift for shift in (-3, 0, 3)])
auto = nn.ModuleDict({"encoder": nn.Sequential(nn.Linear(16, 10), nn.ELU(), nn.Linear(10, 4)), "decoder": nn.Linear(4, 16)}).to(device)
opt = torch.optim.Adam(auto.parameters(), lr=0.01)
for _ in range(15):
    x = baskets.to(device)
    opt.zero_grad()
    F.mse_loss(auto["decoder"](auto["encoder"](x)), x).backward()
    opt.step()

# %%
def embed_all(model, data, chunk=25):
    model.eval()
    pieces = []
    for part in data.split(chunk):
        pieces.append(model(part.to(device)).cpu())
    return torch.cat(pieces)

codes = embed_all(auto["encoder"], baskets)
print(codes.shape)

# %%
kmeans = KMeans(n_clusters=3, n_init=2, random_state=0)
segments = kmeans.fit_predict(codes)
print(segments[:12])
