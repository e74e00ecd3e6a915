# %%
import lightning as L
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(118)

factors = torch.randn(256, 2)
spectra = torch.tanh(factors @ torch.randn(2, 10) * 0.6)
# %%
class Compressor(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.automatic_optimization = False
        self.encoder = nn.Linear(10, 3)
        self.decoder = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 10))

    def forward(self, x):
        return self.decoder(self.encoder(x))

    def training_step(self, batch, batch_idx):
        enc_opt, dec_opt = self.optimizers()
        enc_opt.zero_grad()
        loss = F.mse_loss(self(batch), batch)
        self.manual_backward(loss)
        enc_opt.step()
        dec_opt.step()

    def configure_optimizers(self):
        return torch.optim.Adam(self.encoder.parameters(), lr=1e-2), torch.optim.SGD(self.decoder.parameters(), lr=0.2, momentum=0.7)
# %%
compressor = Compressor()
trainer = L.Trainer(max_epochs=12, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(compressor, DataLoader(spectra, batch_size=32, shuffle=True))
print("reconstruction error", F.mse_loss(compressor(spectra), spectra).item())
