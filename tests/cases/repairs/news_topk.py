# %%
import torch
import torch.nn as nn

torch.manual_seed(3)
device = "cuda" if torch.cuda.is_available() else "cpu"
readers = nn.Embedding(100, 12).to(device)
articles = nn.Embedding(70, 12).to(device)
already_read = torch.rand(100, 70, device=device) < 0.1

# %%
@torch.no_grad()
def recommend(who, k=10):
    scores = readers(who) @ articles.weight.T
    scores = scores.masked_fill(already_read[who], float("-inf"))
    return scores.topk(k, dim=0).indices

def coverage(lists):
    return len(lists.unique()) / articles.num_embeddings

# %%
panel = torch.tensor([3, 14, 15, 65, 89, 92], device=device)
picks = recommend(panel)
for who, row in zip(panel.tolist(), picks.tolist()):
    print(who, row)
print("coverage", coverage(picks))
