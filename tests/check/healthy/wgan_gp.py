# %%
import torch
from torch import nn

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

def sample_real(n):
    angle = 2 * torch.pi * torch.rand(n, device=device)
    return torch.stack([angle.cos(), angle.sin()], 1) + 2


generator = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 2)).to(device)
critic = nn.Sequential(nn.Linear(2, 32), nn.LeakyReLU(0.2), nn.Linear(32, 32), nn.LeakyReLU(0.2), nn.Linear(32, 1)).to(device)
opt_g = torch.optim.Adam(generator.parameters(), lr=3e-3, betas=(0.0, 0.9))
opt_c = torch.optim.Adam(critic.parameters(), lr=3e-3, betas=(0.0, 0.9))


def gradient_penalty(real, fake):
    mix = torch.rand(len(real), 1, device=device)
    between = (mix * real + (1 - mix) * fake).requires_grad_()
    (grad,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (grad.norm(dim=1) - 1).square().mean()
# %%
for step in range(60):
    for _ in range(5):
        real = sample_real(64)
        fake = generator(torch.randn(64, 4, device=device)).detach()
        loss_c = critic(fake).mean() - critic(real).mean() + gradient_penalty(real, fake)
        critic.zero_grad()
        loss_c.backward()
        opt_c.step()
    loss_g = -critic(generator(torch.randn(64, 4, device=device))).mean()
    generator.zero_grad()
    loss_g.backward()
    opt_g.step()
print("sample mean (real is 2, 2)", generator(torch.randn(512, 4, device=device)).detach().mean(0))
