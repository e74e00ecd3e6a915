# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(3)
rng = np.random.default_rng(24)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
listings = pd.DataFrame({"title": [f"item {i}" for i in rng.integers(0, 90, 140)], "brand": rng.choice(["own", "other"], 140)})
listings["price"] = rng.gamma(3.0, 10.0, len(listings))
listings = listings.drop_duplicates("title")
print(len(listings), "distinct listings")
# %%
encoder = nn.EmbeddingBag(128, 12).to(device)
with torch.no_grad():
    chars = torch.tensor([[ord(c) for c in title.ljust(8)] for title in listings["title"]], device=device)
    title_vectors = F.normalize(encoder(chars), dim=1)
# %%
def nearest_rivals(brand, k=3):
    rows = torch.tensor(listings.index[listings["brand"] == brand].to_numpy(), device=device)
    queries = title_vectors[rows]
    return (queries @ title_vectors.T).topk(k + 1).indices[:, 1:].cpu().numpy(), queries
# %%
neighbours, queries = nearest_rivals("own")
print(listings["price"].to_numpy()[neighbours].mean(axis=1).round(1))
