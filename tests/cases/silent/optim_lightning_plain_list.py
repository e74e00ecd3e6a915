# %%
import lightning as L
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(112)

user, film = torch.cartesian_prod(torch.arange(20), torch.arange(16)).T
taste, style = torch.randn(20, 2), torch.randn(16, 2)
stars = 3 + (taste[user] * style[film]).sum(1)
pairs = torch.stack([user, film], dim=1)
# %%
class Recommender(L.LightningModule):
    def __init__(self, sizes, dim=6):
        super().__init__()
        self.tables = [nn.Embedding(n, dim) for n in sizes]
        self.rate = nn.Linear(dim, 1)

    def forward(self, pair):
        u, f = (table(pair[:, k]) for k, table in enumerate(self.tables))
        return self.rate(u * f).squeeze(1)

    def training_step(self, batch, _):
        return F.mse_loss(self(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.08)
# %%
recommender = Recommender([20, 16])
trainer = L.Trainer(max_epochs=25, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(recommender, DataLoader(TensorDataset(pairs, stars), batch_size=64, shuffle=True))
print("rmse", F.mse_loss(recommender(pairs), stars).sqrt().item())
