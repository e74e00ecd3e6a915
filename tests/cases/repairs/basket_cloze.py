# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
N_ITEMS, LENGTH = 40, 10
PAD, MASK = 0, N_ITEMS + 1
sessions = torch.randint(1, N_ITEMS + 1, (48, LENGTH))

def cloze(batch):
    hidden = torch.rand(batch.shape) < 0.25
    return batch.masked_fill(hidden, MASK), batch.masked_fill(~hidden, PAD)

# %%
class Recommender(nn.Module):
    def __init__(self, dim=16):
        super().__init__()
        self.items = nn.Embedding(N_ITEMS + 1, dim, padding_idx=PAD)
        self.positions = nn.Parameter(torch.zeros(LENGTH, dim))
        self.encoder = nn.TransformerEncoderLayer(dim, 2, 32, batch_first=True)
        self.out = nn.Linear(dim, N_ITEMS + 1)

    def forward(self, x):
        return self.out(self.encoder(self.items(x) + self.positions))

model = Recommender().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
for batch in DataLoader(sessions, batch_size=16):
    inputs, labels = cloze(batch)
    loss = F.cross_entropy(model(inputs.to(device)).transpose(1, 2), labels.to(device), ignore_index=PAD)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
