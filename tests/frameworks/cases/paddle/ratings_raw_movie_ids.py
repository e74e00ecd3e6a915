# %%
import numpy as np
import paddle
from paddle import nn
from paddle.io import DataLoader, Dataset

paddle.seed(11)
rng = np.random.default_rng(11)

# %%
# One row for each rating: user, movie, stars. Withdrawn titles are no longer in the catalogue.
catalogue = [m for m in range(30) if m not in (4, 9, 17, 21)]
log = np.array([(rng.integers(0, 12), m, rng.integers(1, 6)) for m in catalogue for _ in range(2)])
n_users = int(log[:, 0].max()) + 1
n_movies = len(np.unique(log[:, 1]))


class Ratings(Dataset):
    def __init__(self, rows):
        self.rows = rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, i):
        user, movie, stars = self.rows[i]
        return np.int64(user), np.int64(movie), np.float32(stars)


loader = DataLoader(Ratings(log), batch_size=13, shuffle=False)

# %%
class Factorisation(nn.Layer):
    def __init__(self, users, movies, rank=6):
        super().__init__()
        self.user_factors = nn.Embedding(users, rank)
        self.movie_factors = nn.Embedding(movies, rank)

    def forward(self, user, movie):
        return 3.0 + (self.user_factors(user) * self.movie_factors(movie)).sum(axis=-1)


mf = Factorisation(n_users, n_movies)
adam = paddle.optimizer.Adam(learning_rate=0.02, parameters=mf.parameters())

# %%
history = []
for epoch in range(2):
    for user, movie, stars in loader:
        mse = nn.functional.mse_loss(mf(user, movie), stars)
        mse.backward()
        adam.step()
        adam.clear_grad()
        history.append(float(mse))
