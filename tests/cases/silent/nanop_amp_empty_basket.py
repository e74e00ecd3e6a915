# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(104)
device = "cuda" if torch.cuda.is_available() else "cpu"

size = torch.randint(1, 7, (240,))
size[[57, 181]] = 0  # visitors who bought nothing
segment = torch.arange(240) % 3
items = torch.randint(1, 6, (240, 6)) + 5 * segment[:, None]
items = items * (torch.arange(6) < size[:, None])
baskets = DataLoader(TensorDataset(items, segment), batch_size=24)
# %%
class BasketNet(nn.Module):
    def __init__(self, width=12):
        super().__init__()
        self.item = nn.Embedding(16, width, padding_idx=0)
        self.score = nn.Linear(width, 1, bias=False)
        self.out = nn.Linear(width, 3)

    def forward(self, ids):
        vectors = self.item(ids)
        scores = self.score(vectors).squeeze(-1)
        scores = scores.masked_fill(ids == 0, float("-inf"))
        weights = scores.softmax(dim=-1)
        return self.out((weights.unsqueeze(-1) * vectors).sum(1))


shopper = BasketNet().to(device)
optim = torch.optim.AdamW(shopper.parameters(), lr=2e-2)
# %%
for epoch in range(5):
    for ids, seg in baskets:
        with torch.autocast(device, dtype=torch.bfloat16):
            loss = F.cross_entropy(shopper(ids.to(device)), seg.to(device))
        optim.zero_grad(set_to_none=True)
        loss.backward()
        nn.utils.clip_grad_norm_(shopper.parameters(), 1.0)
        optim.step()
    print(epoch, loss.item())
