# %%
from pathlib import Path

import lightning as L
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import nn
from torch.utils.data import DataLoader, Dataset

L.seed_everything(5)
CLASSES = ["ground", "roof", "pond", "tree"]
COLOURS = np.array([[150, 130, 90], [190, 60, 50], [40, 80, 200], [30, 140, 50]], dtype=np.uint8)
# %%
root = Path("tiles")
root.mkdir(exist_ok=True)
for i in range(8):
    photo, annotation = Image.new("RGB", (24, 24), tuple(COLOURS[0])), Image.new("L", (24, 24))
    for cls in (1, 2, 3):
        x, y = np.random.randint(0, 14, 2)
        ImageDraw.Draw(photo).ellipse([x, y, x + 9, y + 9], fill=tuple(COLOURS[cls]))
        ImageDraw.Draw(annotation).ellipse([x, y, x + 9, y + 9], fill=cls, outline="white")
    photo.save(root / f"{i}.jpg")
    annotation.save(root / f"{i}.png")
# %%
class TileDataset(Dataset):
    def __init__(self, folder):
        self.photos = sorted(folder.glob("*.jpg"))

    def __len__(self):
        return len(self.photos)

    def __getitem__(self, i):
        image = np.array(Image.open(self.photos[i]), dtype=np.float32).transpose(2, 0, 1) / 255
        mask = np.array(Image.open(self.photos[i].with_suffix(".png")), dtype=np.int64)
        return image, mask

class TileData(L.LightningDataModule):
    def train_dataloader(self):
        return DataLoader(TileDataset(root), batch_size=4, shuffle=True)
# %%
class Segmenter(L.LightningModule):
    def __init__(self, num_classes):
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(3, 8, 3, stride=2, padding=1), nn.ReLU())
        self.head = nn.Conv2d(8, num_classes, 1)

    def forward(self, x):
        return F.interpolate(self.head(self.down(x)), size=x.shape[-2:], mode="bilinear")

    def training_step(self, batch, batch_idx):
        images, masks = batch
        loss = F.cross_entropy(self(images), masks)
        return loss

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.02)

model = Segmenter(num_classes=len(CLASSES))
trainer = L.Trainer(max_epochs=3, devices=1, logger=False, enable_checkpointing=False, enable_progress_bar=False,
                    enable_model_summary=False)
# %%
trainer.fit(model, datamodule=TileData())
