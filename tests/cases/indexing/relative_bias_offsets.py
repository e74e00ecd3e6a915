# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
SEQ_LEN, DIM, HEADS = 12, 16, 2
signals = torch.randn(64, SEQ_LEN, DIM)
labels = (signals[:, :, 0].mean(1) > 0).long()
# %%
class RelativeAttention(nn.Module):
    def __init__(self, dim, heads, max_len):
        super().__init__()
        self.heads, self.max_len = heads, max_len
        self.qkv = nn.Linear(dim, 3 * dim)
        self.rel_bias = nn.Embedding(2 * max_len - 1, heads)

    def forward(self, x):
        b, n, d = x.shape
        q, k, v = self.qkv(x).view(b, n, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        pos = torch.arange(n, device=x.device)
        distance = pos[None, :] - pos[:, None]
        bias = self.rel_bias(distance).permute(2, 0, 1)
        weights = (q @ k.transpose(-1, -2) / q.size(-1) ** 0.5 + bias).softmax(-1)
        return (weights @ v).transpose(1, 2).reshape(b, n, d)
# %%
attention = RelativeAttention(DIM, HEADS, SEQ_LEN)
model = nn.Sequential(attention, nn.Flatten(), nn.Linear(SEQ_LEN * DIM, 2)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
for x, y in zip(signals.split(16), labels.split(16)):
    loss = F.cross_entropy(model(x.to(device)), y.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(round(loss.item(), 3))
