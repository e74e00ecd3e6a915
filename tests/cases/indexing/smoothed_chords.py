# %%
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

torch.manual_seed(21)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
N_CHORDS, SKIP = 14, -100
songs = [(torch.rand(n, 12), torch.randint(N_CHORDS, (n,))) for n in torch.randint(8, 20, (24,)).tolist()]

def stack_songs(items):
    chroma, chords = zip(*items)
    return pad_sequence(chroma, batch_first=True), pad_sequence(chords, batch_first=True, padding_value=SKIP)

batches = DataLoader(songs, batch_size=6, collate_fn=stack_songs)
# %%
class SmoothedLoss(nn.Module):
    def __init__(self, eps, ignore):
        super().__init__()
        self.eps, self.ignore = eps, ignore

    def forward(self, scores, gold):
        logp = scores.flatten(0, 1).log_softmax(-1)
        gold = gold.flatten()
        keep = gold != self.ignore
        soft = torch.full_like(logp, self.eps / logp.size(1))
        soft.scatter_(1, gold.unsqueeze(1), 1 - self.eps + self.eps / logp.size(1))
        per_frame = -(soft * logp).sum(1)
        return per_frame[keep].mean()

class ChordTagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(12, 16, batch_first=True)
        self.head = nn.Linear(16, N_CHORDS)

    def forward(self, chroma):
        return self.head(self.rnn(chroma)[0])
# %%
tagger = ChordTagger().to(device)
criterion = SmoothedLoss(0.1, SKIP)
opt = torch.optim.RMSprop(tagger.parameters(), lr=2e-3)
curve = []
for chroma, chords in batches:
    loss = criterion(tagger(chroma.to(device)), chords.to(device))
    opt.zero_grad()
    loss.backward()
    opt.step()
    curve.append(loss.item())
