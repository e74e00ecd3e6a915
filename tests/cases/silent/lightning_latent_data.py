# %%
import lightning as L
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(14)
spectra = torch.randn(192, 2) @ torch.randn(2, 12)
loader = DataLoader(TensorDataset(spectra), batch_size=32, shuffle=True)
# %%
class Compressor(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(12, 16), nn.Tanh(), nn.Linear(16, 2))
        self.decoder = nn.Linear(2, 12)

    def forward(self, x):
        code = self.encoder(x).data
        return self.decoder(code)

    def training_step(self, batch, batch_idx):
        return F.mse_loss(self(batch[0]), batch[0])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.02)
# %%
ae = Compressor()
L.Trainer(max_epochs=12, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False).fit(ae, loader)
