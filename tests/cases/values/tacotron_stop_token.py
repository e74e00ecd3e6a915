# %%
import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader

L.seed_everything(14)

class HParams:
    def __init__(self, **values):
        self.__dict__.update(values)

hparams = HParams(n_symbols=40, n_mel_channels=10, dim=24, gate_weight=2.0, gate_threshold=0.5, lr=1e-3, batch_size=4)
# %%
def make_example(frames=18):
    gate = torch.zeros(frames)
    gate[int(torch.randint(12, frames, ())):] = 1.0
    return torch.randint(1, hparams.n_symbols, (9,)), torch.randn(frames, hparams.n_mel_channels), gate

train_loader = DataLoader([make_example() for _ in range(12)], batch_size=hparams.batch_size)
# %%
class Tacotron(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.embedding = nn.Embedding(hp.n_symbols, hp.dim)
        self.decoder_rnn = nn.GRU(hp.n_mel_channels, hp.dim, batch_first=True)
        self.attention = nn.MultiheadAttention(hp.dim, 2, batch_first=True)
        self.linear_projection = nn.Linear(hp.dim, hp.n_mel_channels)
        self.gate_layer = nn.Linear(hp.dim, 1)

    def forward(self, text, mel):
        memory = self.embedding(text)
        query, _ = self.decoder_rnn(nn.functional.pad(mel, (0, 0, 1, -1)))
        hidden = query + self.attention(query, memory, memory)[0]
        return self.linear_projection(hidden), self.gate_layer(hidden).squeeze(-1)

class TacotronLoss(nn.Module):
    def __init__(self, gate_weight):
        super().__init__()
        self.terms = nn.ModuleDict({"mel": nn.MSELoss(), "gate": nn.BCELoss()})
        self.weights = {"mel": 1.0, "gate": gate_weight}

    def forward(self, outputs, targets):
        return sum(self.weights[name] * term(out, tgt) for (name, term), out, tgt in zip(self.terms.items(), outputs, targets))
# %%
class TTSModule(L.LightningModule):
    def __init__(self, hp):
        super().__init__()
        self.hp, self.net, self.criterion = hp, Tacotron(hp), TacotronLoss(hp.gate_weight)

    def training_step(self, batch, batch_idx):
        text, mel, gate = batch
        return self.criterion(self.net(text, mel), (mel, gate))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=self.hp.lr)

tts = TTSModule(hparams)
trainer = L.Trainer(max_epochs=2, gradient_clip_val=1.0, logger=False, enable_checkpointing=False,
                    enable_progress_bar=False, enable_model_summary=False)
# %%
trainer.fit(tts, train_loader)
