# %%
import lightning as L
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
comments = TensorDataset(torch.randint(1, 80, (40, 14)), (torch.rand(40, 6) < 0.2).float())
train_dl = DataLoader(comments, batch_size=10, shuffle=True)
# %%
class PooledGRU(L.LightningModule):
    def __init__(self, vocab=80, hidden=18):
        super().__init__()
        self.embedding = nn.Embedding(vocab, 12)
        self.gru = nn.GRU(12, hidden, batch_first=True, bidirectional=True)
        self.classifier = nn.Linear(hidden * 2, 6)

    def forward(self, x):
        states, _ = self.gru(self.embedding(x))
        pooled = torch.cat([states.mean(1), states.max(1).values], dim=1)
        return self.classifier(pooled)

    def training_step(self, batch, batch_idx):
        return F.binary_cross_entropy_with_logits(self(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=2e-3)
# %%
model = PooledGRU()
trainer = L.Trainer(max_epochs=1, accelerator=device, devices=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)
# %%
trainer.fit(model, train_dl)
