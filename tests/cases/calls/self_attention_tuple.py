# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
bags = torch.randn(32, 9, 16)
has_tumour = torch.randint(2, (32,)).float()
# %%
class SlideClassifier(nn.Module):
    def __init__(self, dim=16):
        super().__init__()
        self.attn = nn.MultiheadAttention(dim, num_heads=4, batch_first=True)
        self.drop = nn.Dropout(0.1)
        self.norm = nn.LayerNorm(dim)
        self.head = nn.Linear(dim, 1)

    def forward(self, tiles):
        context = self.attn(tiles, tiles, tiles)
        tiles = self.norm(tiles + self.drop(context))
        return self.head(tiles.mean(1)).squeeze(1)
# %%
model = SlideClassifier().to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
# %%
for x, y in zip(bags.split(8), has_tumour.split(8)):
    loss = F.binary_cross_entropy_with_logits(model(x.to(device)), y.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
