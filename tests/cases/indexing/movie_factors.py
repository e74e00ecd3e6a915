# %%
import lightning as L
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

L.seed_everything(7)
# %%
rng = np.random.default_rng(7)
catalogue = np.sort(rng.choice(np.arange(1, 900), 43, replace=False))
rows = [(u, m, rng.integers(2, 11) / 2) for u in range(25) for m in rng.choice(catalogue, 12, replace=False)]
pd.DataFrame(rows, columns=["userId", "movieId", "rating"]).to_csv("ratings.csv", index=False)
# %%
ratings = pd.read_csv("ratings.csv")
n_users = ratings.userId.nunique()
n_movies = ratings.movieId.nunique()
print(f"{len(ratings)} ratings, density {len(ratings) / (n_users * n_movies):.1%}")
# %%
class RatingsDataset(Dataset):
    def __init__(self, frame):
        self.users = frame["userId"].to_numpy()
        self.movies = frame["movieId"].to_numpy()
        self.stars = frame["rating"].to_numpy(dtype="float32")

    def __len__(self):
        return len(self.stars)

    def __getitem__(self, i):
        return self.users[i], self.movies[i], self.stars[i]

train_loader = DataLoader(RatingsDataset(ratings), batch_size=50, shuffle=True)
# %%
class DotProduct(L.LightningModule):
    def __init__(self, n_users, n_movies, n_factors=8):
        super().__init__()
        self.user_factors = nn.Embedding(n_users, n_factors)
        self.movie_factors = nn.Embedding(n_movies, n_factors)

    def forward(self, users, movies):
        score = (self.user_factors(users) * self.movie_factors(movies)).sum(1)
        return 5.5 * torch.sigmoid(score)

    def training_step(self, batch, batch_idx):
        users, movies, stars = batch
        return F.mse_loss(self(users, movies), stars)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=0.02)

model = DotProduct(n_users, n_movies)
# %%
trainer = L.Trainer(max_epochs=2, accelerator="auto", devices=1, logger=False, enable_checkpointing=False,
                    enable_progress_bar=False, enable_model_summary=False)
trainer.fit(model, train_loader)
