# %%
import numpy as np
import pandas as pd
import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BertTokenizer
from transformers import BertConfig, BertForSequenceClassification, DistilBertConfig, DistilBertForSequenceClassification

torch.manual_seed(11)
test = pd.DataFrame({"text": ["Forest fire near the lake", "I love this new song", "Flood warning for the Valley",
                              "What a lovely day", "Storm damage in Texas tonight", "This traffic is a disaster"]})
# %%
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
words = " ".join(test.text).split()
cased = SPECIAL + sorted({form for w in words for form in (w.lower(), w.title(), w.upper())})
uncased = SPECIAL + sorted({w.lower() for w in words})

BertTokenizer(vocab={w: i for i, w in enumerate(cased)}, do_lower_case=False).save_pretrained("weights/bert-cased")
BertForSequenceClassification(BertConfig(vocab_size=len(cased), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                                         intermediate_size=16, initializer_range=0.5)).save_pretrained("weights/bert-cased")
BertTokenizer(vocab={w: i for i, w in enumerate(uncased)}).save_pretrained("weights/distilbert-uncased")
DistilBertForSequenceClassification(DistilBertConfig(vocab_size=len(uncased), dim=16, n_layers=1, n_heads=2, hidden_dim=16,
                                                     initializer_range=0.5)).save_pretrained("weights/distilbert-uncased")
# %%
class CFG:
    model = "weights/bert-cased"
    blend = {"weights/bert-cased": 0.6, "weights/distilbert-uncased": 0.4}
    batch_size = 3
    device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
@torch.no_grad()
def inference(path):
    tokenizer = AutoTokenizer.from_pretrained(CFG.model)
    model = AutoModelForSequenceClassification.from_pretrained(path).to(CFG.device).eval()
    loader = DataLoader(test.text.tolist(), batch_size=CFG.batch_size,
                        collate_fn=lambda texts: tokenizer(texts, padding=True, return_tensors="pt"))
    probs = []
    for batch in loader:
        logits = model(batch["input_ids"].to(CFG.device), attention_mask=batch["attention_mask"].to(CFG.device)).logits
        probs.append(logits.softmax(-1)[:, 1].cpu().numpy())
    return np.concatenate(probs)
# %%
predictions = {path: inference(path) for path in CFG.blend}
test["target"] = sum(CFG.blend[path] * p for path, p in predictions.items())
test.head()
