# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
encoder = nn.Sequential(nn.Linear(20, 32), nn.GELU(), nn.Linear(32, 12)).to(device).eval()
stimuli = torch.randn(96, 20, device=device)
is_animate = (stimuli[:, 0] > 0).long()
# %%
# only inference here, so save the memory
torch.set_grad_enabled(False)
activations = encoder(stimuli)
print(activations.std(0).mean().item())
# %%
probe = nn.Linear(12, 2).to(device)
optimizer = torch.optim.Adam(probe.parameters(), lr=5e-2)
# %%
for it in range(20):
    loss = F.cross_entropy(probe(activations), is_animate)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("accuracy", (probe(activations).argmax(1) == is_animate).float().mean().item())
