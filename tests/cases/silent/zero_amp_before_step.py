# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(117)
device = "cuda" if torch.cuda.is_available() else "cpu"

weave = torch.arange(144) % 3
motifs = torch.randn(3, 1, 6, 6)
swatches = motifs[weave] + 0.6 * torch.randn(144, 1, 6, 6)
fabric = DataLoader(TensorDataset(swatches, weave), batch_size=12, shuffle=True)
# %%
inspector = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(64, 3)).to(device)
optimizer = torch.optim.AdamW(inspector.parameters(), lr=1e-2)
scaler = torch.amp.GradScaler(device, enabled=device == "cuda")
ACCUMULATE = 2
# %%
for epoch in range(5):
    for i, (img, kind) in enumerate(fabric, 1):
        with torch.autocast(device, enabled=device == "cuda"):
            loss = F.cross_entropy(inspector(img.to(device)), kind.to(device)) / ACCUMULATE
        scaler.scale(loss).backward()
        if i % ACCUMULATE == 0:
            optimizer.zero_grad(set_to_none=False)
            scaler.step(optimizer)
            scaler.update()
    print(f"epoch {epoch} loss {loss.item() * ACCUMULATE:.3f}")
