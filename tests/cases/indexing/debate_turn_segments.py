# %%
import torch
import torch.nn as nn
from transformers import BertTokenizer, ElectraConfig, ElectraForSequenceClassification

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
threads = [(["trams are cheap", "buses are cheaper"], 1), (["build more parks", "yes more parks"], 0),
           (["close the road", "keep the road"], 1), (["more trams", "yes"], 0),
           (["parks are cheap", "roads are cheaper", "keep the parks", "build the road"], 1), (["keep the buses", "yes", "yes more buses"], 0)]
words = sorted({w for turns, _ in threads for turn in turns for w in turn.split()})
tokenizer = BertTokenizer(vocab={t: i for i, t in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + words)})
ElectraForSequenceClassification(ElectraConfig(vocab_size=len(tokenizer), embedding_size=16, hidden_size=16, num_hidden_layers=1,
                                               num_attention_heads=2, intermediate_size=32)).save_pretrained("electra-tiny")
# %%
def encode(turns):
    """Two people take turns; the segment id says who is speaking."""
    ids, segments = [tokenizer.cls_token_id], [0]
    for speaker, turn in enumerate(turns):
        piece = tokenizer.encode(turn, add_special_tokens=False) + [tokenizer.sep_token_id]
        ids += piece
        segments += [speaker] * len(piece)
    return {"input_ids": ids, "token_type_ids": segments}

def make_batch(rows):
    batch = tokenizer.pad([encode(turns) for turns, _ in rows], return_tensors="pt")
    batch["labels"] = torch.tensor([label for _, label in rows])
    return batch.to(device)
# %%
model = ElectraForSequenceClassification.from_pretrained("electra-tiny").to(device).train()
optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4)
# %%
for start in range(0, len(threads), 2):
    loss = model(**make_batch(threads[start:start + 2])).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(start, loss.item())
