# %%
import lightning as L
import pandas as pd
import torch
import torch.nn.functional as F
from tempfile import mkdtemp
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(5)
path = mkdtemp() + "/plots.csv"
with open(path, "w") as f:
    f.write("nitrogen,water,harvest\n")
    for i, (n, w) in enumerate(torch.randn(160, 2).tolist()):
        f.write(f"{n},{w},{'n/a' if i in (41, 118) else n + 0.5 * w}\n")
# %%
plots = pd.read_csv(path)
soil = torch.tensor(plots[["nitrogen", "water"]].to_numpy("float32"))
harvest = torch.tensor(plots[["harvest"]].to_numpy("float32"))
loader = DataLoader(TensorDataset(soil, harvest), batch_size=16, shuffle=True)
# %%
class Yield(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(2, 1)

    def training_step(self, batch, batch_idx):
        x, y = batch
        return F.mse_loss(self.fc(x), y)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)
# %%
module = Yield()
L.Trainer(max_epochs=4, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False).fit(module, loader)
