# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import lightning as L
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(2)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
readings = torch.randn(313, 11)
failed = (readings[:, 2] - readings[:, 7] > 0.3).float()
train_set, val_set = torch.utils.data.random_split(TensorDataset(readings, failed), [240, 73])
loaders = {name: DataLoader(part, batch_size=24, shuffle=name == "train") for name, part in [("train", train_set), ("val", val_set)]}

# %%
class TurbineAlarm(L.LightningModule):
    def __init__(self, width=18):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(11, width), nn.GELU(), nn.Linear(width, 1))
        self.validated = 0

    def forward(self, readings):
        return self.layers(readings).squeeze()

    def shared_step(self, batch):
        x, y = batch
        return F.binary_cross_entropy_with_logits(self(x), y)

    def training_step(self, batch, batch_idx):
        return self.shared_step(batch)

    def on_validation_epoch_start(self):
        self.validated = 0

    def validation_step(self, batch, batch_idx):
        self.log("val_loss", self.shared_step(batch))
        self.validated += len(batch[1])

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=5e-3)

# %%
alarm = TurbineAlarm()
trainer = L.Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(alarm, loaders["train"], loaders["val"])
