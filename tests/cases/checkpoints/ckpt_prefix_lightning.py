# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import lightning as L
from torch.utils.data import DataLoader, TensorDataset

L.seed_everything(2)
soil, tonnes = torch.randn(48, 13), torch.randn(48, 1)
# %%
class YieldNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(13, 22)
        self.norm = nn.LayerNorm(22)
        self.readout = nn.Linear(22, 1)

    def forward(self, x):
        return self.readout(F.silu(self.norm(self.hidden(x))))

class YieldTask(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.backbone = YieldNet()

    def training_step(self, batch, _):
        return F.smooth_l1_loss(self.backbone(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.01)
# %%
task = YieldTask()
trainer = L.Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(task, DataLoader(TensorDataset(soil, tonnes), batch_size=16))
trainer.save_checkpoint("harvest.ckpt")
# %%
ckpt = torch.load("harvest.ckpt", map_location="cpu")
deployed = YieldNet().eval()
deployed.load_state_dict(ckpt["state_dict"])
forecast = deployed(soil).detach()
