# %%
from argparse import Namespace

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence

torch.manual_seed(8)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
symbols = ["<pad>", "<sos>", "<eos>", " "] + list("abcdefghijklmnopqrstuvwxyz")
hp = Namespace(n_mels=13, hidden=24, vocab=len(symbols), pad_id=0, sos_id=1, eos_id=2, ignore_id=-100, batch_size=3)
# %%
transcripts = ["turn left", "stop", "go forward", "lights on", "volume down", "next", "play music", "pause", "call home"]
utterances = [(torch.randn(4 * len(t), hp.n_mels), torch.tensor([symbols.index(c) for c in t] + [hp.eos_id])) for t in transcripts]

def collate(items):
    feats, tokens = zip(*items)
    return pad_sequence(feats, batch_first=True), pad_sequence(tokens, batch_first=True, padding_value=hp.ignore_id)

loader = torch.utils.data.DataLoader(utterances, batch_size=hp.batch_size, collate_fn=collate)
# %%
def add_sos(ys, sos_id):
    start = ys.new_full((ys.size(0), 1), sos_id)
    return torch.cat([start, ys[:, :-1]], dim=1)

class Speller(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.embed = nn.Embedding(hp.vocab, hp.hidden, padding_idx=hp.pad_id)
        self.rnn = nn.GRU(hp.hidden, hp.hidden, batch_first=True)
        self.out = nn.Linear(2 * hp.hidden, hp.vocab)

    def forward(self, ys_in, memory):
        query, _ = self.rnn(self.embed(ys_in))
        context = torch.softmax(query @ memory.transpose(1, 2), dim=-1) @ memory
        return self.out(torch.cat([query, context], dim=-1))

class LAS(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.hp = hp
        self.listener = nn.GRU(hp.n_mels, hp.hidden, batch_first=True)
        self.speller = Speller(hp)

    def forward(self, xs_pad, ys_pad):
        memory, _ = self.listener(xs_pad)
        ys_in = add_sos(ys_pad, self.hp.sos_id)
        logits = self.speller(ys_in, memory)
        return F.cross_entropy(logits.flatten(0, 1), ys_pad.flatten(), ignore_index=self.hp.ignore_id)

model = LAS(hp).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
for epoch in range(2):
    for xs_pad, ys_pad in loader:
        loss = model(xs_pad.to(device), ys_pad.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch} att loss {loss.item():.3f}")
