# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(113)
device = "cuda" if torch.cuda.is_available() else "cpu"

sources = torch.randn(256, 3, device=device)
frames = sources @ torch.randn(3, 12, device=device) * 0.5
# %%
class Codec(nn.Module):
    def __init__(self, levels=4):
        super().__init__()
        self.levels = levels
        self.analysis = nn.Linear(12, 3)
        self.synthesis = nn.Linear(3, 12)

    def forward(self, frame):
        latent = self.analysis(frame) * self.levels
        code = latent.long().float()
        return self.synthesis(code / self.levels)


codec = Codec().to(device)
opt = torch.optim.Adam(codec.parameters(), lr=2e-2)
# %%
for step in range(1, 201):
    distortion = F.mse_loss(codec(frames), frames)
    opt.zero_grad()
    distortion.backward()
    opt.step()
    if step % 50 == 0:
        print(step, round(distortion.item(), 4))
