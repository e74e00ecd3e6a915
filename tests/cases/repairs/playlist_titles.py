# %%
import json

import torch

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
catalogue = {i: f"Track {i + 1:02d}" for i in range(25)}
with open("tracks.json", "w") as f:
    json.dump(catalogue, f)
torch.save({"users": torch.randn(10, 6), "tracks": torch.randn(25, 6)}, "factors.pt")

# %%
with open("tracks.json") as f:
    titles = json.load(f)
factors = torch.load("factors.pt", map_location=device)
print(len(titles), "tracks")

# %%
def recommend(user, k=5):
    scores = factors["tracks"] @ factors["users"][user]
    top = scores.topk(k).indices.tolist()
    return [titles[i] for i in top]

# %%
playlist = recommend(3)
print(playlist)
