# %%
import lightning as L
import numpy as np
import pandas as pd
import torch
from torch import nn

L.seed_everything(8)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
rs = np.random.RandomState(8)
catalogue = [3, 7, 13, 18, 42, 57, 68, 91, 118, 150, 171, 204, 266, 320]
plays = pd.DataFrame([(p, g) for p in range(8) for g in catalogue], columns=["player", "game_id"])
plays["score"] = rs.uniform(1, 10, len(plays)).round(1)
plays.describe()
# %%
class Plays(torch.utils.data.Dataset):
    def __init__(self, frame):
        self.rows = list(frame.itertuples(index=False))

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, n):
        r = self.rows[n]
        return int(r.player), int(r.game_id), np.float32(r.score)

class Factorizer(L.LightningModule):
    def __init__(self, n_players, n_games, rank=6):
        super().__init__()
        self.save_hyperparameters()
        self.players = nn.Embedding(self.hparams.n_players, rank)
        self.games = nn.Embedding(self.hparams.n_games, rank)

    def training_step(self, batch, _):
        player, game, score = batch
        return nn.functional.mse_loss((self.players(player) * self.games(game)).sum(-1), score)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.05)
# %%
sizes = dict(
    n_players=plays.player.nunique(),
    n_games=plays.game_id.nunique(),
)
mf = Factorizer(**sizes)
dl = torch.utils.data.DataLoader(Plays(plays), batch_size=16, shuffle=True)
# %%
trainer = L.Trainer(max_epochs=2, accelerator=device, devices=1, logger=False, enable_checkpointing=False,
                    enable_progress_bar=False, enable_model_summary=False)
trainer.fit(mf, dl)
