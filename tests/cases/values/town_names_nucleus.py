# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
towns = ["quarry", "quayside", "oakford", "ashford", "millbrook", "oakbrook", "ashby", "quenby", "milford", "redbrook"]
alphabet = ["."] + sorted(set("".join(towns)))
stoi = {c: i for i, c in enumerate(alphabet)}
stream = torch.tensor([stoi[c] for c in "." + ".".join(towns) + "."], device=device)
# %%
model = nn.Sequential(nn.Embedding(len(alphabet), 16), nn.Linear(16, len(alphabet))).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
for it in range(60):
    loss = F.cross_entropy(model(stream[:-1]), stream[1:])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
# %%
def nucleus(logits, top_p):
    sorted_logits, order = logits.sort(descending=True)
    cumulative = sorted_logits.softmax(-1).cumsum(-1)
    remove = cumulative > top_p
    filtered = logits.clone()
    filtered[order[remove]] = float("-inf")
    return filtered

@torch.no_grad()
def invent(start, top_p=0.9, max_len=10):
    name = start
    while len(name) < max_len and not name.endswith("."):
        logits = model(torch.tensor([stoi[name[-1]]], device=device))[0]
        probs = nucleus(logits, top_p).softmax(-1)
        name += alphabet[torch.multinomial(probs, 1).item()]
    return name.rstrip(".")
# %%
names = [invent(start) for start in "aomq"]
print(names)
