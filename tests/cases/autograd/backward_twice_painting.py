# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(11)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
extractor = nn.ModuleList([nn.Conv2d(3, 6, 3), nn.Conv2d(6, 10, 3, stride=2)]).to(device)
extractor.eval()

def gram(fmap):
    flat = fmap.flatten(2)
    return flat @ flat.transpose(1, 2) / flat.shape[-1]

def describe(img):
    maps = []
    for conv in extractor:
        img = F.relu(conv(img))
        maps.append(img)
    return [gram(m) for m in maps]

def texture_loss(current, wanted):
    return sum(F.mse_loss(a, b) for a, b in zip(current, wanted))

# %%
fabric = torch.rand(1, 3, 22, 22, device=device) ** 3
reference = describe(fabric)
canvas = torch.rand(1, 3, 22, 22, device=device, requires_grad=True)
opt = torch.optim.Adam([canvas], lr=0.02)

# %%
curve = []
for it in range(9):
    opt.zero_grad()
    loss = texture_loss(describe(canvas), reference)
    loss.backward()
    opt.step()
    curve.append(loss.item())
print(curve[0], curve[-1])
