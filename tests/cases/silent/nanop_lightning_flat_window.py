# %%
import lightning as L
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(103)

rhythm = torch.arange(200) % 2
phase = torch.linspace(0, 6.28, 24)
ecg = torch.sin(phase * (1 + 2 * rhythm[:, None])) * (0.5 + torch.rand(200, 1)) + 0.2 * torch.randn(200, 24)
ecg[torch.randperm(200)[:2]] = 0.0  # the lead came off
# %%
class RhythmNet(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(24, 16), nn.GELU(), nn.Linear(16, 2))

    def forward(self, window):
        centred = window - window.mean(1, keepdim=True)
        scaled = centred / centred.std(1, keepdim=True)
        return self.layers(scaled)

    def training_step(self, batch, batch_idx):
        window, label = batch
        return F.cross_entropy(self(window), label)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-2)
# %%
net = RhythmNet()
trainer = L.Trainer(max_epochs=4, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(net, DataLoader(TensorDataset(ecg, rhythm), batch_size=20, shuffle=True))
print("accuracy", (net(ecg).argmax(1) == rhythm).float().mean().item())
