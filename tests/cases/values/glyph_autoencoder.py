# %%
import lightning as L
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

L.seed_everything(4)
scans = np.random.default_rng(4).integers(0, 256, size=(64, 10, 10), dtype=np.uint8)
PREP = {"mean": 0.5, "std": 0.5}
# %%
class GlyphSet(Dataset):
    def __init__(self, pictures, mean=0.0, std=1.0):
        self.pictures, self.mean, self.std = pictures, mean, std

    def __len__(self):
        return len(self.pictures)

    def __getitem__(self, i):
        pixels = torch.from_numpy(self.pictures[i]).float().div(255).flatten()
        return (pixels - self.mean) / self.std

glyphs = DataLoader(GlyphSet(scans, **PREP), batch_size=16)
# %%
class GlyphVAE(L.LightningModule):
    def __init__(self, latent=4):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(100, 32), nn.ReLU(), nn.Linear(32, 2 * latent))
        self.decoder = nn.Sequential(nn.Linear(latent, 32), nn.ReLU(), nn.Linear(32, 100), nn.Sigmoid())

    def training_step(self, x, batch_idx):
        mu, logvar = self.encoder(x).chunk(2, dim=1)
        rebuilt = self.decoder(mu + torch.randn_like(mu) * (0.5 * logvar).exp())
        recon = F.binary_cross_entropy(rebuilt, x, reduction="sum")
        kl = -0.5 * torch.sum(1 + logvar - mu.pow(2) - logvar.exp())
        return (recon + kl) / len(x)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-3)
# %%
vae = GlyphVAE()
trainer = L.Trainer(max_epochs=2, logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(vae, glyphs)
