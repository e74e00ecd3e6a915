# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(3)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
N_CLASSES = 3
masks = torch.randint(0, N_CLASSES, (24, 5, 7)).repeat_interleave(4, 1).repeat_interleave(4, 2)
images = F.one_hot(masks).permute(0, 3, 1, 2).float() + 0.5 * torch.randn(24, 3, 20, 28)
net = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, N_CLASSES, 1)).to(device)
optimizer = torch.optim.Adam(net.parameters(), lr=0.02)
# %%
for step in range(15):
    optimizer.zero_grad()
    loss = F.cross_entropy(net(images[:16].to(device)), masks[:16].to(device))
    loss.backward()
    optimizer.step()
# %%
def mean_iou(pred, target):
    ious = []
    for c in range(N_CLASSES):
        p, t = pred == c, target == c
        ious.append((p & t).sum() / (p | t).sum().clamp(min=1))
    return torch.stack(ious).mean().item()
# %%
net.eval()
with torch.no_grad():
    logits = net(images[16:].to(device))
pred = logits.argmax(dim=-1).cpu()
miou = mean_iou(pred, masks[16:])
print(f"mIoU {miou:.3f}")
