# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from pathlib import Path
import numpy as np
from PIL import Image
import lightning as L
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(10)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
rng = np.random.default_rng(10)
root = Path("logos")
root.mkdir(exist_ok=True)
for n in range(33):
    side = int(rng.integers(30, 60))
    depth = 4 if n % 17 == 9 else 3
    Image.fromarray(rng.integers(0, 256, (side, side, depth), dtype=np.uint8)).save(root / f"{n:02d}_{n % 3}.png")

# %%
def to_tensor(img):
    arr = np.array(img.resize((18, 18)), dtype=np.float32) / 255
    return torch.from_numpy(arr).permute(2, 0, 1)

class Logos(Dataset):
    def __init__(self, folder):
        self.files = sorted(folder.glob("*.png"))

    def __len__(self):
        return len(self.files)

    def __getitem__(self, i):
        img = Image.open(self.files[i])
        return to_tensor(img), int(self.files[i].stem[-1])

class BrandSpotter(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Conv2d(3, 5, 3), nn.ReLU(), nn.Flatten(), nn.Linear(5 * 16 * 16, 3))

    def train_dataloader(self):
        return DataLoader(Logos(root), batch_size=11, shuffle=True)

    def training_step(self, batch, batch_idx):
        return F.cross_entropy(self.net(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)

# %%
spotter = BrandSpotter()
trainer = L.Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(spotter)
