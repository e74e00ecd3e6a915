# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from datasets import Dataset
from transformers import BertTokenizer, ElectraConfig, ElectraForSequenceClassification, Trainer, TrainingArguments, set_seed

set_seed(26)
clauses = ["tenant pays rent monthly", "either party may terminate with notice", "rent is due", "landlord may terminate",
           "late rent carries a fee of ten percent", "notice ends the lease"]
pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted({w for c in clauses for w in c.split()})
lease_tok = BertTokenizer(vocab={w: i for i, w in enumerate(pieces)})
leases = Dataset.from_dict({"clause": clauses, "label": [0, 1] * 3}).map(lambda r: lease_tok(r["clause"]))
# %%
def trainer_parts(out_dir):
    config = ElectraConfig(vocab_size=len(pieces), embedding_size=8, hidden_size=16, num_hidden_layers=1,
                           num_attention_heads=2, intermediate_size=20)
    return dict(
        model=ElectraForSequenceClassification(config),
        args=TrainingArguments(out_dir, per_device_train_batch_size=3, num_train_epochs=2, save_strategy="no", report_to="none"),
        train_dataset=leases,
        tokenizer=lease_tok,
    )
# %%
parts = trainer_parts("lease-clauses")
trainer = Trainer(**parts)
trainer.train()
