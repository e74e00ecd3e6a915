# %%
import tempfile
import lightning as L
import torch
from torch import nn

L.seed_everything(12)
ckpt_path = tempfile.mkdtemp() + "/fold0.ckpt"
spectra, mineral = torch.randn(32, 30), torch.randint(0, 3, (32,))

class SpectrumNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Linear(30, 12)
        self.bn = nn.BatchNorm1d(12)
        self.subnet = nn.Sequential(nn.ReLU(), nn.Linear(12, 3))

    def forward(self, x):
        return self.subnet(self.bn(self.stem(x)))

class LitWrapper(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = SpectrumNet()

    def training_step(self, batch, i):
        return nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.01)

# %%
lit = LitWrapper()
trainer = L.Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(lit, torch.utils.data.DataLoader(list(zip(spectra, mineral)), batch_size=16))
trainer.save_checkpoint(ckpt_path)

# %%
# inference kernel: plain torch only
def load_model(path):
    m = SpectrumNet()
    state = torch.load(path, map_location="cpu")["state_dict"]
    m.load_state_dict(state)
    return m.eval()

# %%
infer_model = load_model(ckpt_path)
with torch.no_grad():
    submission = infer_model(spectra).softmax(-1)
