# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(108)
device = "cuda" if torch.cuda.is_available() else "cpu"

eye = torch.randn(128, 6, device=device)
gaze = F.normalize(eye[:, :3] + 0.5 * eye[:, 3:], dim=1)
# %%
def angular_error(predicted, true):
    cosine = F.cosine_similarity(predicted, true, dim=1).clamp(-1.0, 1.0)
    return torch.acos(cosine).mean()


tracker = nn.Linear(6, 3).to(device)
optimizer = torch.optim.Adam(tracker.parameters(), lr=3e-2)
decay = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.985)
# %%
with torch.autograd.set_detect_anomaly(True):
    for step in range(160):
        radians = angular_error(tracker(eye), gaze)
        optimizer.zero_grad()
        radians.backward()
        optimizer.step()
        decay.step()
print(f"mean error {radians.item():.4f} rad")
