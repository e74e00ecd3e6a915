# %%
import torch
from torch.utils.data import DataLoader, TensorDataset
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

torch.manual_seed(5)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

pairs = [("the tenant pays rent monthly", "rent is paid", 1), ("pets are not allowed", "a dog is allowed", 0),
         ("the lease ends in june", "the lease ends", 1), ("the owner pays for water", "the tenant pays for water", 0),
         ("smoking is not allowed inside", "no smoking inside", 1), ("the deposit is returned", "no deposit is returned", 0)]
premises, hypotheses, gold = map(list, zip(*pairs))
# %%
vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted(set(" ".join(premises + hypotheses).split()))
tokenizer = BertTokenizer(vocab=dict(zip(vocab, range(len(vocab)))))
enc = tokenizer(premises, hypotheses, padding=True, return_tensors="pt", return_token_type_ids=True)
train_data = TensorDataset(enc["token_type_ids"], enc["attention_mask"], enc["input_ids"], torch.tensor(gold))
train_dataloader = DataLoader(train_data, batch_size=3)
# %%
model = BertForSequenceClassification(BertConfig(vocab_size=len(vocab), hidden_size=16, num_hidden_layers=1,
                                                 num_attention_heads=2, intermediate_size=32)).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)

def run_epoch():
    model.train()
    total = 0
    for batch in train_dataloader:
        b_ids, b_mask, b_segments, b_labels = [t.to(device) for t in batch]
        out = model(b_ids, attention_mask=b_mask, token_type_ids=b_segments, labels=b_labels)
        out.loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        total += out.loss.item()
    return total / len(train_dataloader)
# %%
losses = [run_epoch() for _ in range(2)]
print(losses)
