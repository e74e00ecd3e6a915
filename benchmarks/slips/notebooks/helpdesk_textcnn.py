# %%
# Assignment 3: routing help desk tickets with a convolutional text classifier
import json
import random
import re
from collections import Counter

import torch
import torch.nn as nn
import torch.nn.functional as F
from sklearn.metrics import classification_report
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

random.seed(1234)
torch.manual_seed(1234)
device = "cuda" if torch.cuda.is_available() else "cpu"
PAD, UNK, MAX_LEN = 0, 1, 14
# %%
cues = {
    "network": ["wifi keeps dropping", "VPN will not connect", "the router is slow"],
    "account": ["password has expired", "locked out again", "login code never arrives"],
    "hardware": ["screen is cracked", "battery will not charge", "the keyboard sticks"],
}
filler = "hi hello please help today urgent thanks team since monday office home".split()
with open("tickets.jsonl", "w") as f:
    for queue in random.choices(list(cues), weights=[3, 5, 2], k=240):
        words = random.sample(filler, random.randint(1, 4)) + [random.choice(cues[queue]) + ","] + random.sample(filler, 3)
        f.write(json.dumps({"text": " ".join(words), "queue": queue}) + "\n")
# %%
# (a) vocabulary from the training tickets only
def tokenize(text):
    return re.findall(r"[a-z']+", text.lower())


with open("tickets.jsonl") as f:
    tickets = [json.loads(line) for line in f]
random.shuffle(tickets)
train_data, test_data = tickets[:192], tickets[192:]
freq = Counter(w for t in train_data for w in tokenize(t["text"]))
itos = ["<pad>", "<unk>"] + [w for w, c in freq.most_common() if c > 1]
stoi = {w: i for i, w in enumerate(itos)}
queues = sorted({t["queue"] for t in train_data})


def collate(batch):
    ids = [torch.tensor([stoi.get(w, UNK) for w in tokenize(t["text"])][:MAX_LEN]) for t in batch]
    text = pad_sequence(ids, batch_first=True, padding_value=PAD)
    return text, torch.tensor([queues.index(t["queue"]) for t in batch])


train_iter = DataLoader(train_data, batch_size=32, shuffle=True, collate_fn=collate)
test_iter = DataLoader(test_data, batch_size=32, collate_fn=collate)
# %%
# (b) the model
class TextCNN(nn.Module):
    def __init__(self, vocab_size, emb_dim, n_filters, widths, n_out):
        super(TextCNN, self).__init__()
        self.embedding = nn.Embedding(vocab_size, emb_dim, padding_idx=PAD)
        self.convs = nn.ModuleList(nn.Conv1d(emb_dim, n_filters, w, padding="same") for w in widths)
        self.dropout = nn.Dropout(0.3)
        self.fc = nn.Linear(n_filters * len(widths), n_out)

    def forward(self, text):
        embedded = self.embedding(text).permute(0, 2, 1)  # [batch, emb, length]
        real = (text != PAD).unsqueeze(1)
        pooled = [(F.relu(conv(embedded)) * real).max(dim=2).values for conv in self.convs]
        return self.fc(self.dropout(torch.cat(pooled, dim=1)))


model = TextCNN(len(itos), 16, 10, (1, 3, 5), len(queues)).to(device)
support = Counter(t["queue"] for t in train_data)
class_weights = torch.tensor([len(train_data) / (len(queues) * support[q]) for q in queues])
criterion = nn.CrossEntropyLoss(weight=class_weights.to(device))
optimizer = torch.optim.RMSprop(model.parameters(), lr=3e-3)
# %%
# (c) training
for epoch in range(4):
    model.train()
    correct = 0
    for text, label in train_iter:
        text, label = text.to(device), label.to(device)
        optimizer.zero_grad()
        output = model(text)
        loss = criterion(output, label)
        loss.backward()
        optimizer.step()
        correct += (output.argmax(1) == label).sum().item()
    print(f"Epoch: {epoch + 1:02} | Train Acc: {100 * correct / len(train_data):.1f}%")
# %%
# (d) test results
model.eval()
y_true, y_pred = [], []
with torch.no_grad():
    for text, label in test_iter:
        y_pred.extend(model(text.to(device)).argmax(1).tolist())
        y_true.extend(label.tolist())
print(classification_report(y_true, y_pred, target_names=queues, zero_division=0))
