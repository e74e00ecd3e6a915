# %%
import lightning as L
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(2)

scene = torch.rand(256, 3)
graded = (scene @ torch.tensor([[0.7, 0.1, 0.0], [0.2, 0.8, 0.1], [0.1, 0.1, 0.9]])) ** (1 / 2.2)
# %%
def to_srgb(linear):
    return torch.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


class ColourFit(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.matrix = nn.Linear(3, 3)

    def forward(self, rgb):
        return to_srgb(self.matrix(rgb))

    def training_step(self, batch, batch_idx):
        raw, reference = batch
        loss = F.l1_loss(self(raw), reference)
        self.log("l1", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=2e-2)
# %%
colour = ColourFit()
trainer = L.Trainer(max_epochs=25, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(colour, DataLoader(TensorDataset(scene, graded), batch_size=32, shuffle=True))
print(trainer.callback_metrics)
