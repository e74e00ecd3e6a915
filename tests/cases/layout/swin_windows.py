# %%
import torch
from torch import nn

torch.manual_seed(5)

def window_partition(x, ws):
    """(B, H, W, C) -> (B * windows, ws * ws, C)"""
    B, H, W, C = x.shape
    grid = x.reshape(B, H // ws, ws, W // ws, ws, C)
    grid = grid.permute(0, 1, 3, 2, 4, 5)
    return grid.view(-1, ws * ws, C)

# %%
class TinySwin(nn.Module):
    def __init__(self, dim=12, ws=4, classes=10):
        super().__init__()
        self.ws = ws
        self.patch_embed = nn.Conv2d(3, dim, kernel_size=4, stride=4)
        self.norm = nn.LayerNorm(dim)
        self.attn = nn.MultiheadAttention(dim, num_heads=3, batch_first=True)
        self.head = nn.Linear(dim, classes)

    def forward(self, img):
        x = self.norm(self.patch_embed(img).permute(0, 2, 3, 1))
        win = window_partition(x, self.ws)
        win = win + self.attn(win, win, win, need_weights=False)[0]
        return self.head(win.reshape(img.shape[0], -1, win.shape[-1]).mean(1))

# %%
# sanity check before training
swin = TinySwin()
logits = swin(torch.randn(2, 3, 32, 32))
print(logits.shape, sum(p.numel() for p in swin.parameters()))
