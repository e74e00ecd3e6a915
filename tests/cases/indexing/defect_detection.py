# %%
import argparse

import torch
from torch.utils.data import DataLoader, Dataset
from transformers import RobertaConfig, RobertaForSequenceClassification

parser = argparse.ArgumentParser()
parser.add_argument("--block_size", type=int, default=-1)
parser.add_argument("--train_batch_size", type=int, default=2)
parser.add_argument("--learning_rate", type=float, default=2e-4)
args = parser.parse_args([])
args.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
torch.manual_seed(42)
# %%
functions = [
    ("int add ( int a , int b ) { return a + b ; }", 0),
    ("void drop ( char * p ) { free ( p ) ; free ( p ) ; }", 1),
    ("int one ( ) { return 1 ; }", 0),
    ("void copy ( char * p , char * q , int n ) { int a ; for ( a = 0 ; a <= n ; a ++ ) { p [ a ] = q [ a ] ; } free ( q ) ; return ; }", 1),
    ("int neg ( int a ) { return - a ; }", 0),
    ("char get ( char * p ) { free ( p ) ; return * p ; }", 1),
]
vocab = {t: i for i, t in enumerate(["<s>", "<pad>", "</s>", "<unk>"] + sorted({t for code, _ in functions for t in code.split()}))}
config = RobertaConfig(vocab_size=len(vocab), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                       intermediate_size=32, max_position_embeddings=42, type_vocab_size=1)
RobertaForSequenceClassification(config).save_pretrained("codebert-mini")
# %%
model = RobertaForSequenceClassification.from_pretrained("codebert-mini").to(args.device)
if args.block_size <= 0:
    args.block_size = model.config.max_position_embeddings
# %%
class TextDataset(Dataset):
    def __init__(self, rows, args):
        self.examples = []
        for code, label in rows:
            tokens = ["<s>"] + code.split()[: args.block_size - 2] + ["</s>"]
            self.examples.append(([vocab[t] for t in tokens], label))

    def __len__(self):
        return len(self.examples)

    def __getitem__(self, i):
        return self.examples[i]

def collate(rows):
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(r[0]) for r in rows], batch_first=True, padding_value=vocab["<pad>"])
    return ids, torch.tensor([r[1] for r in rows])

def train(args, dataset, model, optimizer):
    model.train()
    for ids, labels in DataLoader(dataset, batch_size=args.train_batch_size, collate_fn=collate):
        ids, labels = ids.to(args.device), labels.to(args.device)
        loss = model(ids, attention_mask=ids.ne(1), labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(loss.item())

train_dataset = TextDataset(functions, args)
optimizer = torch.optim.AdamW(model.parameters(), lr=args.learning_rate)
# %%
train(args, train_dataset, model, optimizer)
