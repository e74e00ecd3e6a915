# %%
import random

import torch
import torch.nn as nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch.utils.data import DataLoader

SEED = 1234
random.seed(SEED)
torch.manual_seed(SEED)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
PAD_IDX, SOS_IDX, EOS_IDX = 0, 1, 2
EMB, HID, CLIP = 16, 32, 1.0
# %%
# stands in for the download
scribe = random.Random(3)
spelling = {"A": "a", "O": "o", "I": "i", "K": "k", "M": "m", "T": "t", "W": "sh", "R": "r"}
lexicon = {"".join(scribe.choices(list(spelling), k=scribe.randint(3, 5))) for _ in range(400)}
with open("names.tsv", "w") as tsv:
    for entry in sorted(lexicon):
        tsv.write(entry + "\t" + "".join(spelling[c] for c in entry) + "\n")
# %%
class Alphabet:
    def __init__(self, words):
        self.itos = ["<pad>", "<sos>", "<eos>"] + sorted(set("".join(words)))
        self.stoi = {c: i for i, c in enumerate(self.itos)}

    def __len__(self):
        return len(self.itos)

    def encode(self, word):
        return torch.tensor([SOS_IDX] + [self.stoi[c] for c in word] + [EOS_IDX])

    def decode(self, ids):
        if EOS_IDX in ids:
            ids = ids[:ids.index(EOS_IDX)]
        return "".join(self.itos[i] for i in ids)


with open("names.tsv") as f:
    pairs = [line.rstrip("\n").split("\t") for line in f]
random.shuffle(pairs)
valid_pairs, train_pairs = pairs[:48], pairs[48:]
SRC = Alphabet(s for s, _ in train_pairs)
TRG = Alphabet(t for _, t in train_pairs)
# %%
def collate_fn(batch):
    src = pad_sequence([SRC.encode(s) for s, _ in batch], padding_value=PAD_IDX)
    trg = pad_sequence([TRG.encode(t) for _, t in batch], padding_value=PAD_IDX)
    return src, trg  # both [length, batch]


train_iterator = DataLoader(train_pairs, batch_size=32, shuffle=True, collate_fn=collate_fn)
valid_iterator = DataLoader(valid_pairs, batch_size=48, collate_fn=collate_fn)
# %%
class Encoder(nn.Module):
    def __init__(self, input_dim):
        super().__init__()
        self.embedding = nn.Embedding(input_dim, EMB, padding_idx=PAD_IDX)
        self.rnn = nn.GRU(EMB, HID // 2, bidirectional=True)

    def forward(self, src):
        lengths = (src != PAD_IDX).sum(0).cpu()
        outputs, hidden = self.rnn(pack_padded_sequence(self.embedding(src), lengths, enforce_sorted=False))
        outputs, _ = pad_packed_sequence(outputs)
        return outputs.permute(1, 0, 2), torch.cat([hidden[0], hidden[1]], dim=1)


class Decoder(nn.Module):
    def __init__(self, output_dim):
        super().__init__()
        self.embedding = nn.Embedding(output_dim, EMB, padding_idx=PAD_IDX)
        self.attn = nn.Linear(2 * HID, HID)
        self.v = nn.Linear(HID, 1, bias=False)
        self.cell = nn.GRUCell(EMB + HID, HID)
        self.fc_out = nn.Linear(2 * HID, output_dim)

    def forward(self, token, hidden, memory, mask):
        query = hidden.unsqueeze(1).expand_as(memory)
        energy = self.v(torch.tanh(self.attn(torch.cat((query, memory), dim=2)))).squeeze(2)
        weights = torch.softmax(energy.masked_fill(~mask, -1e10), dim=1)
        context = torch.bmm(weights.unsqueeze(1), memory).squeeze(1)
        hidden = self.cell(torch.cat((self.embedding(token), context), dim=1), hidden)
        return self.fc_out(torch.cat((hidden, context), dim=1)), hidden


class Seq2Seq(nn.Module):
    def __init__(self, encoder, decoder):
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder

    def forward(self, src, steps, trg=None, teacher_forcing=0.0):
        memory, hidden = self.encoder(src)
        mask = (src != PAD_IDX).t()
        token = torch.full((src.shape[1],), SOS_IDX, device=src.device)
        outputs = []
        for t in range(1, steps + 1):
            logits, hidden = self.decoder(token, hidden, memory, mask)
            outputs.append(logits)
            token = trg[t] if trg is not None and random.random() < teacher_forcing else logits.argmax(1)
        return torch.stack(outputs)
# %%
model = Seq2Seq(Encoder(len(SRC)), Decoder(len(TRG))).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.015)
criterion = nn.CrossEntropyLoss(ignore_index=PAD_IDX)

for epoch in range(6):
    model.train()
    epoch_loss = 0
    for src, trg in train_iterator:
        src, trg = src.to(device), trg.to(device)
        optimizer.zero_grad()
        output = model(src, trg.shape[0] - 1, trg, teacher_forcing=0.8)
        loss = criterion(output.view(-1, output.shape[-1]), trg[1:].reshape(-1))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), CLIP)
        optimizer.step()
        epoch_loss += loss.item()
    print(f"Epoch: {epoch + 1:02} | Train Loss: {epoch_loss / len(train_iterator):.3f}")
# %%
model.eval()
hypotheses = []
with torch.no_grad():
    for src, _ in valid_iterator:
        best = model(src.to(device), 12).argmax(2).t()
        hypotheses += [TRG.decode(ids) for ids in best.tolist()]
references = [t for _, t in valid_pairs]
print("word accuracy:", sum(h == r for h, r in zip(hypotheses, references)) / len(references))
print(list(zip(hypotheses, references))[:4])
