# %%
import torch
import torch.nn as nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

torch.manual_seed(224)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

corpus = [
    "the/DET old/ADJ dog/NOUN sleeps/VERB", "birds/NOUN sing/VERB", "a/DET child/NOUN reads/VERB a/DET long/ADJ book/NOUN",
    "she/PRON runs/VERB fast/ADV", "we/PRON saw/VERB the/DET red/ADJ kite/NOUN", "cold/ADJ rain/NOUN falls/VERB",
    "they/PRON rarely/ADV eat/VERB fresh/ADJ fish/NOUN", "time/NOUN flies/VERB",
]
sentences = [[pair.split("/") for pair in line.split()] for line in corpus]
# %%
# Question 1: vocabularies and batching
word_to_ix = {"<pad>": 0, "<unk>": 1}
for sentence in sentences:
    for word, _ in sentence:
        word_to_ix.setdefault(word, len(word_to_ix))
tag_to_ix = {tag: i for i, tag in enumerate(sorted({tag for s in sentences for _, tag in s}))}
PAD_IDX = word_to_ix["<pad>"]

def collate(batch):
    words = [torch.tensor([word_to_ix[w] for w, _ in s]) for s in batch]
    tags = [torch.tensor([tag_to_ix[t] for _, t in s]) for s in batch]
    words = pad_sequence(words, batch_first=True, padding_value=PAD_IDX)
    tags = pad_sequence(tags, batch_first=True, padding_value=-100)
    return words, tags

train_iter = DataLoader(sentences, batch_size=4, collate_fn=collate)
# %%
# Question 2: the model
class BiLSTMTagger(nn.Module):
    def __init__(self, vocab_size, tagset_size, dim=12):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, dim, padding_idx=PAD_IDX)
        self.lstm = nn.LSTM(dim, dim, batch_first=True, bidirectional=True)
        self.hidden2tag = nn.Linear(2 * dim, tagset_size)

    def forward(self, words):
        return self.hidden2tag(self.lstm(self.embedding(words))[0])

model = BiLSTMTagger(len(word_to_ix), len(tag_to_ix)).to(device)
criterion = nn.CrossEntropyLoss(ignore_index=PAD_IDX)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
# %%
# Question 3: training
def batch_loss(words, tags):
    scores = model(words.to(device))
    return criterion(scores.flatten(0, 1), tags.to(device).flatten())

def train_epoch():
    losses = []
    for words, tags in train_iter:
        optimizer.zero_grad()
        loss = batch_loss(words, tags)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimizer.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)
# %%
curve = [train_epoch() for _ in range(4)]
print(curve)
