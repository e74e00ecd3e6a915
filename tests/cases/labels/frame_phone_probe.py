# %%
import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader

L.seed_everything(9)
PHONES = "sil aa ae b d eh f iy k m n s t uw".split()
config = {"data": {"feat_dim": 20, "batch_size": 4, "fill": {"feats": 0.0, "phones": -1}},
          "model": {"hidden": 32, "label_smoothing": 0.05}, "optim": {"lr": 1e-3}}
# %%
def pad_list(xs, value):
    out = xs[0].new_full((len(xs), max(len(x) for x in xs), *xs[0].shape[1:]), value)
    for i, x in enumerate(xs):
        out[i, : len(x)] = x
    return out

class AlignmentData(L.LightningDataModule):
    def __init__(self, feat_dim, batch_size, fill):
        super().__init__()
        self.batch_size, self.fill, self.items = batch_size, fill, []
        for _ in range(12):
            phones = torch.randint(len(PHONES), (7,)).repeat_interleave(torch.randint(2, 7, (7,)))
            self.items.append({"feats": torch.randn(len(phones), feat_dim), "phones": phones})

    def collate(self, items):
        return {key: pad_list([item[key] for item in items], value) for key, value in self.fill.items()}

    def train_dataloader(self):
        return DataLoader(self.items, batch_size=self.batch_size, shuffle=True, collate_fn=self.collate)
# %%
class PhoneProbe(L.LightningModule):
    def __init__(self, feat_dim, hidden, label_smoothing, lr):
        super().__init__()
        self.lr = lr
        self.net = nn.Sequential(nn.Linear(feat_dim, hidden), nn.ReLU(), nn.Linear(hidden, len(PHONES)))
        self.criterion = nn.CrossEntropyLoss(label_smoothing=label_smoothing)

    def training_step(self, batch, batch_idx):
        logits = self.net(batch["feats"])
        return self.criterion(logits.reshape(-1, len(PHONES)), batch["phones"].reshape(-1))

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=self.lr)

datamodule = AlignmentData(**config["data"])
probe = PhoneProbe(config["data"]["feat_dim"], **config["model"], **config["optim"])
# %%
trainer = L.Trainer(max_epochs=2, logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(probe, datamodule=datamodule)
