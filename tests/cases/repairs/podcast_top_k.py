# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
heard = torch.rand(40, 65, device=device) < 0.15
model = nn.ModuleDict({"listeners": nn.Embedding(40, 8), "shows": nn.Embedding(65, 8)}).to(device)
# %%
opt = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
history = []
for step in range(25):
    loss = F.binary_cross_entropy_with_logits(model["listeners"].weight @ model["shows"].weight.T, heard.float())
    opt.zero_grad()
    loss.backward()
    opt.step()
    history.append(loss.item())
print(history[0], "->", history[-1])
# %%
@torch.no_grad()
def recommend(user, k=5):
    taste = model["listeners"].weight[user]
    scores = model["listeners"].weight @ taste
    scores = scores.masked_fill(heard[user], float("-inf"))
    return scores.topk(k).indices.tolist()
# %%
picks = recommend(3)
print(picks)
