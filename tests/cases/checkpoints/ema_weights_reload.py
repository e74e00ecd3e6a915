# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

torch.manual_seed(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Conv1d(1, 8, 5, padding=2)
        self.up = nn.Conv1d(8, 1, 5, padding=2)

    def forward(self, x):
        return self.up(F.gelu(self.down(x)))

clean = torch.sin(torch.linspace(0, 9, 48) + 6 * torch.rand(32, 1, 1)).to(device)
# %%
model = Denoiser().to(device)
ema = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.9))
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
for it in range(15):
    optimizer.zero_grad()
    F.mse_loss(model(clean + 0.3 * torch.randn_like(clean)), clean).backward()
    optimizer.step()
    ema.update_parameters(model)
torch.save({"step": it, "weights": ema.state_dict()}, "denoiser.pt")
# %%
checkpoint = torch.load("denoiser.pt", map_location=device)
final = Denoiser().to(device)
final.load_state_dict(checkpoint["weights"])
final.eval()
