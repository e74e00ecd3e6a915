# %%
import lightning.pytorch as pl
import torch
import torch.nn.functional as F
from sklearn.metrics import r2_score

pl.seed_everything(3)
fingerprints = (torch.rand(48, 32) > 0.7).float()
log_s = fingerprints[:, :6].sum(1, keepdim=True) - 2
loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(fingerprints, log_s), batch_size=16)

# %%
def regression_report(pred, truth):
    p, t = pred.cpu().numpy().ravel(), truth.cpu().numpy().ravel()
    return {"r2": float(r2_score(t, p)), "max_err": float(abs(p - t).max())}

class Solubility(pl.LightningModule):
    def __init__(self, width=20):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Linear(32, width), torch.nn.Tanh(), torch.nn.Linear(width, 1))

    def training_step(self, batch, _):
        x, y = batch
        y_hat = self.body(x)
        self.log_dict(regression_report(y_hat, y))
        return F.smooth_l1_loss(y_hat, y)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-2)

# %%
module = Solubility()
trainer = pl.Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_checkpointing=False, enable_model_summary=False, enable_progress_bar=False)
trainer.fit(module, loader)
