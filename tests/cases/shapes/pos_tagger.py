# %%
import random
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

random.seed(4); torch.manual_seed(4)
TAGS = ["NOUN", "VERB", "ADJ", "DET", "ADP", "PUNCT"]
corpus = []
for k in range(20):
    words = [random.randrange(1, 80) for _ in range(11 - k % 4)]
    corpus.append((words, [w % len(TAGS) for w in words]))

def collate(pairs):
    words = pad_sequence([torch.tensor(w) for w, _ in pairs], batch_first=True)
    tags = pad_sequence([torch.tensor(t) for _, t in pairs], batch_first=True, padding_value=-100)
    return words, tags

batches = DataLoader(corpus, batch_size=4, collate_fn=collate)

# %%
class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(80, 12, padding_idx=0)
        self.lstm = nn.LSTM(12, 16, batch_first=True)
        self.hidden2tag = nn.Linear(16, len(TAGS))

    def forward(self, words):
        states, _ = self.lstm(self.embed(words))
        return self.hidden2tag(states)

def run_epoch(model, data, criterion, optimizer):
    total = 0.0
    for words, tags in data:
        scores = model(words)
        loss = criterion(scores, tags)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / len(data)

# %%
tagger = Tagger()
criterion = nn.CrossEntropyLoss(ignore_index=-100)
optimizer = torch.optim.Adam(tagger.parameters(), lr=0.01)
history = [run_epoch(tagger, batches, criterion, optimizer) for _ in range(2)]
