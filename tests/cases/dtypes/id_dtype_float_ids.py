# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import lightning as L
import numpy as np
import pandas as pd
from torch.utils.data import DataLoader, Dataset

L.seed_everything(10)
rng = np.random.default_rng(10)
shelf = pd.DataFrame({"reader": rng.integers(0, 23, 90), "book": rng.integers(0, 41, 90), "stars": rng.integers(2, 11, 90) / 2})
# %%
class Ratings(Dataset):
    def __init__(self, frame):
        self.rows = torch.tensor(frame.to_numpy(), dtype=torch.float32)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, i):
        reader, book, stars = self.rows[i]
        return reader, book, stars
# %%
class Factoriser(L.LightningModule):
    def __init__(self, rank=6):
        super().__init__()
        self.readers = nn.Embedding(23, rank)
        self.books = nn.Embedding(41, rank)

    def forward(self, reader, book):
        return (self.readers(reader) * self.books(book)).sum(-1)

    def training_step(self, batch, _):
        reader, book, stars = batch
        return F.mse_loss(self(reader, book), stars)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.05)
# %%
recsys = Factoriser()
trainer = L.Trainer(max_epochs=1, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(recsys, DataLoader(Ratings(shelf), batch_size=30))
