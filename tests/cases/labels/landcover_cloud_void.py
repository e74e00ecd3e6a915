# %%
from types import SimpleNamespace

import lightning.pytorch as pl
import numpy as np
import torch
import torch.nn.functional as F

pl.seed_everything(21)
device = "cuda" if torch.cuda.is_available() else "cpu"
CFG = SimpleNamespace(classes=["water", "forest", "crops", "urban"], bands=5, tile=12, lr=0.02, epochs=2)
# %%
def survey_tile(seed):
    r = np.random.default_rng(seed)
    cover = np.kron(r.integers(0, 4, (3, 3)), np.ones((4, 4))).astype("uint8")
    bands = (r.normal(size=(CFG.bands, CFG.tile, CFG.tile)) + cover).astype("float32")
    clouds = r.random(cover.shape) < 0.08
    cover[clouds] = 255  # no data
    return bands, cover

class Tiles(pl.LightningDataModule):
    def setup(self, stage=None):
        self.items = [survey_tile(s) for s in range(12)]

    def train_dataloader(self):
        return torch.utils.data.DataLoader(self.items, batch_size=4)
# %%
class CoverNet(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Conv2d(CFG.bands, 8, 3, padding=1), torch.nn.SiLU(),
                                        torch.nn.Conv2d(8, len(CFG.classes), 1))

    def training_step(self, batch, batch_idx):
        bands, cover = batch
        return F.cross_entropy(self.body(bands), cover.long())

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=CFG.lr)

net, tiles = CoverNet(), Tiles()
fitter = pl.Trainer(accelerator=device, devices=1, max_epochs=CFG.epochs, barebones=True)
# %%
fitter.fit(net, datamodule=tiles)
