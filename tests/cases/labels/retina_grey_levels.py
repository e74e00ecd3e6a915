# %%
import numpy as np
import lightning as L
import torch
import torch.nn as nn
import torch.nn.functional as F
from PIL import Image
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(4)
rng = np.random.default_rng(18)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
yy, xx = np.mgrid[:16, :16]
for i in range(12):
    r = np.hypot(yy - rng.integers(6, 10), xx - rng.integers(6, 10))
    Image.fromarray(rng.integers(0, 256, (16, 16, 3), dtype=np.uint8)).save(f"fundus_{i}.png")
    # black background, grey disc, white cup
    Image.fromarray(np.select([r < 2.5, r < 5], [255, 128], 0).astype(np.uint8)).save(f"mask_{i}.png")
# %%
class Fundus(Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, i):
        image = torch.tensor(np.array(Image.open(f"fundus_{i}.png"))).permute(2, 0, 1) / 255
        mask = torch.tensor(np.array(Image.open(f"mask_{i}.png"))).long()
        return image, mask

train_loader = DataLoader(Fundus(), batch_size=4)
# %%
class DiscCup(L.LightningModule):
    def __init__(self, num_classes=3):
        super().__init__()
        self.num_classes = num_classes
        self.net = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, num_classes, 1))

    def training_step(self, batch, batch_idx):
        image, mask = batch
        probs = self.net(image).softmax(1)
        target = F.one_hot(mask, self.num_classes).permute(0, 3, 1, 2).float()
        return 1 - (2 * (probs * target).sum((0, 2, 3)) / (probs + target).sum((0, 2, 3))).mean()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-2)
# %%
model = DiscCup()
trainer = L.Trainer(max_epochs=2, accelerator=device, devices=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(model, train_loader)
