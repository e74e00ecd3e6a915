# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np
from torch.utils.data import DataLoader

torch.manual_seed(7)
rng = np.random.default_rng(7)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
demos = [{"screen": rng.integers(0, 256, (4, 20, 20), dtype=np.uint8), "button": int(rng.integers(5))} for _ in range(33)]
# %%
def stack_batch(items):
    screens = torch.as_tensor(np.stack([d["screen"] for d in items]))
    buttons = torch.tensor([d["button"] for d in items])
    return screens, buttons

demo_loader = DataLoader(demos, batch_size=11, shuffle=True, collate_fn=stack_batch)
# %%
class Imitator(nn.Module):
    def __init__(self):
        super().__init__()
        self.eyes = nn.Conv2d(4, 6, kernel_size=4, stride=4)
        self.thumbs = nn.Linear(6 * 5 * 5, 5)

    def forward(self, screens):
        return self.thumbs(F.relu(self.eyes(screens)).flatten(1))

bot = Imitator().to(device)
opt = torch.optim.Adam(bot.parameters(), lr=1e-4)
# %%
for screens, buttons in demo_loader:
    loss = F.cross_entropy(bot(screens.to(device)), buttons.to(device))
    opt.zero_grad()
    loss.backward()
    opt.step()
