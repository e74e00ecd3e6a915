# %%
import random

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
random.seed(0)

# %%
n_listeners, n_shows = 25, 30
listens = [(random.randrange(n_listeners), random.randrange(n_shows)) for _ in range(192)]
heard = set(listens)

class Triples(Dataset):
    def __len__(self):
        return len(listens)

    def __getitem__(self, i):
        listener, positive = listens[i]
        while True:
            negative = random.randint(0, n_shows)
            if (listener, negative) not in heard:
                return listener, positive, negative

loader = DataLoader(Triples(), batch_size=32, shuffle=True)

# %%
model = nn.ModuleDict({"listener": nn.Embedding(n_listeners, 8), "show": nn.Embedding(n_shows, 8)}).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
for batch in loader:
    u, pos, neg = (t.to(device) for t in batch)
    taste = model["listener"](u)
    margin = (taste * model["show"](pos)).sum(1) - (taste * model["show"](neg)).sum(1)
    loss = -F.logsigmoid(margin).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
