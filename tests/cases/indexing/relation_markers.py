# %%
import itertools

import torch
from datasets import Dataset
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer, Trainer, TrainingArguments, set_seed

set_seed(11)
people, firms = ["ada", "omar", "lin", "petra"], ["acme", "globex", "initech"]
phrases = {"works for": 0, "founded": 1, "invested in": 2}
words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *people, *firms, "works", "for", "founded", "invested", "in", "last", "year"]
tok = BertTokenizer(vocab={w: i for i, w in enumerate(words)})
raw = Dataset.from_list([{"head": p, "tail": f, "phrase": v, "label": phrases[v]} for p, f, v in itertools.product(people, firms, phrases)])
# %%
MARKERS = ["[E1]", "[/E1]", "[E2]", "[/E2]"]
tok.add_tokens(MARKERS, special_tokens=True)

def mark(row):
    return tok(f"[E1] {row['head']} [/E1] {row['phrase']} [E2] {row['tail']} [/E2] last year")

marked = raw.map(mark, remove_columns=["head", "tail", "phrase"])
# %%
def model_init():
    cfg = BertConfig(vocab_size=len(words), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                     intermediate_size=32, max_position_embeddings=40, num_labels=len(phrases))
    net = BertForSequenceClassification(cfg)
    net.resize_token_embeddings(tok.vocab_size)
    return net

trainer = Trainer(
    model_init=model_init,
    args=TrainingArguments("relations", per_device_train_batch_size=12, num_train_epochs=1, save_strategy="no", report_to="none"),
    train_dataset=marked,
    processing_class=tok,
)
# %%
trainer.train()
