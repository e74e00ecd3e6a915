# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(2)
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
tiles = torch.randn(8, 1, 50, 50)
masks = (F.avg_pool2d(tiles, 5, 1, 2) > 0).float()

# %%
def block(i, o):
    return nn.Sequential(nn.Conv2d(i, o, 3, padding=1), nn.BatchNorm2d(o), nn.ReLU())

class Up(nn.Module):
    def __init__(self, i, o):
        super().__init__()
        self.up = nn.ConvTranspose2d(i, o, kernel_size=2, stride=2)
        self.conv = block(2 * o, o)

    def forward(self, x, skip):
        x = self.up(x)
        return self.conv(torch.cat((skip, x), 1))

class UNet(nn.Module):
    def __init__(self, widths=(4, 8, 16)):
        super().__init__()
        self.downs = nn.ModuleList(block(i, o) for i, o in zip((1,) + widths, widths))
        self.ups = nn.ModuleList(Up(i, o) for i, o in zip(widths[::-1], widths[-2::-1]))
        self.out = nn.Conv2d(widths[0], 1, 1)

    def forward(self, x):
        skips = []
        for down in self.downs[:-1]:
            x = down(x)
            skips.append(x)
            x = F.max_pool2d(x, 2)
        x = self.downs[-1](x)
        for up in self.ups:
            x = up(x, skips.pop())
        return self.out(x)

# %%
unet = UNet().to(DEVICE)
opt = torch.optim.Adam(unet.parameters(), 1e-3)
for xb, yb in zip(tiles.split(4), masks.split(4)):
    pred = unet(xb.to(DEVICE))
    loss = F.binary_cross_entropy_with_logits(pred, yb.to(DEVICE))
    opt.zero_grad()
    loss.backward()
    opt.step()
