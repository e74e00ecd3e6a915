# %%
import torch
import torch.nn as nn
from torch.utils.data import DataLoader
from transformers import BertTokenizer, DataCollatorForSeq2Seq, T5Config, T5ForConditionalGeneration

torch.manual_seed(5)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
pairs = [("first of may", "1 5"), ("third of june at noon", "3 6 12 00"), ("june second", "2 6"), ("noon", "12 00"),
         ("may third at noon", "3 5 12 00"), ("second of may", "2 5"), ("june", "6"), ("first of june", "1 6")]
words = sorted({w for pair in pairs for text in pair for w in text.split()})
tokenizer = BertTokenizer(vocab={t: i for i, t in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + words)})
examples = [{"input_ids": tokenizer.encode(src), "labels": tokenizer.encode(tgt)} for src, tgt in pairs]
# %%
config = T5Config(vocab_size=len(tokenizer), d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2, dropout_rate=0.0,
                  pad_token_id=tokenizer.pad_token_id, decoder_start_token_id=tokenizer.pad_token_id)
model = T5ForConditionalGeneration(config).to(device)
collator = DataCollatorForSeq2Seq(tokenizer, model=model)
loader = DataLoader(examples, batch_size=4, collate_fn=collator)
# %%
criterion = nn.CrossEntropyLoss(ignore_index=tokenizer.pad_token_id, label_smoothing=0.1)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)

def smoothed_loss(batch):
    batch = {k: v.to(device) for k, v in batch.items()}
    labels = batch.pop("labels")
    logits = model(**batch).logits
    return criterion(logits.reshape(-1, logits.size(-1)), labels.reshape(-1))
# %%
for epoch in range(3):
    for batch in loader:
        loss = smoothed_loss(batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    print(epoch, loss.item())
