# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from dataclasses import dataclass
import lightning as L
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(12)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
@dataclass
class Config:
    electrodes: int = 4
    hidden: int = 11
    layers: int = 3
    bidirectional: bool = True
    stages: int = 5

night = DataLoader(TensorDataset(torch.randn(40, 19, 4), torch.randint(0, 5, (40,))), batch_size=8)

# %%
class SleepStager(L.LightningModule):
    def __init__(self, cfg):
        super().__init__()
        self.cfg = cfg
        self.rnn = nn.LSTM(cfg.electrodes, cfg.hidden, cfg.layers, batch_first=True, bidirectional=cfg.bidirectional)
        self.head = nn.Linear(cfg.hidden * (2 if cfg.bidirectional else 1), cfg.stages)

    def blank_state(self, n):
        shape = (self.cfg.layers, n, self.cfg.hidden)
        return torch.zeros(shape, device=self.device), torch.zeros(shape, device=self.device)

    def forward(self, epochs):
        out, _ = self.rnn(epochs, self.blank_state(len(epochs)))
        return self.head(out.mean(1))

    def training_step(self, batch, batch_idx):
        return F.cross_entropy(self(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())

# %%
stager = SleepStager(Config())
trainer = L.Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(stager, night)
