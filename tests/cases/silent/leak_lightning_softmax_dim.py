# %%
import lightning as L
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(124)

tumour = torch.arange(160) % 2
slides = torch.randn(160, 7, 6) * 0.5
slides[torch.arange(160), torch.randint(7, (160,)), 0] += 3.0 * tumour  # one telling patch per positive slide
# %%
class SlideModel(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.patch = nn.Sequential(nn.Linear(6, 12), nn.Tanh())
        self.gate = nn.Linear(12, 1, bias=False)
        self.verdict = nn.Linear(12, 2)

    def forward(self, bag):
        patches = self.patch(bag)
        attention = torch.softmax(self.gate(patches), dim=0)
        return self.verdict((attention * patches).sum(dim=1))

    def training_step(self, batch, batch_idx):
        bag, label = batch
        return F.cross_entropy(self(bag), label)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=2e-2)
# %%
pathologist = SlideModel()
trainer = L.Trainer(max_epochs=10, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(pathologist, DataLoader(TensorDataset(slides, tumour), batch_size=32, shuffle=True))
one_by_one = torch.cat([pathologist(s[None]) for s in slides]).argmax(1)
print("accuracy", (one_by_one == tumour).float().mean().item())
