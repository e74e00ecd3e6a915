# %%
import torch
from torch import nn, optim
from ignite.engine import Engine

torch.manual_seed(13)
angle = torch.rand(96) * 6.283
ring = torch.stack([angle.cos(), angle.sin()], 1)

netG = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 2))
netD = nn.Sequential(nn.Linear(2, 16), nn.LeakyReLU(0.2), nn.Linear(16, 1))
optG = optim.Adam(netG.parameters(), 2e-3, betas=(0.5, 0.999))
optD = optim.Adam(netD.parameters(), 2e-3, betas=(0.5, 0.999))
bce = nn.BCEWithLogitsLoss()

# %%
def gan_step(engine, real):
    ones, zeros = torch.ones(len(real), 1), torch.zeros(len(real), 1)
    fake = netG(torch.randn(len(real), 4))

    # (1) discriminator
    optD.zero_grad()
    errD = bce(netD(real), ones) + bce(netD(fake), zeros)
    errD.backward()
    optD.step()

    # (2) generator
    optG.zero_grad()
    errG = bce(netD(fake), ones)
    errG.backward()
    optG.step()
    return {"D": errD.item(), "G": errG.item()}

engine = Engine(gan_step)

# %%
engine.run(list(ring.split(32)), max_epochs=2)
print(engine.state.output)
