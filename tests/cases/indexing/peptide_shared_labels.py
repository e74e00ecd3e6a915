# %%
import random

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import ElectraConfig, ElectraForMaskedLM, Trainer, TrainingArguments, set_seed

set_seed(31)
ALPHABET = ["<pad>", "<mask>", *"ACDEFGHIKLMNPQRSTVWY"]
peptides = ["".join(random.choices(ALPHABET[2:], k=random.randint(12, 22))) for _ in range(32)]
# %%
class ResidueMasker:
    def __init__(self, rate):
        self.rate = rate

    def __call__(self, chains):
        residues = pad_sequence([torch.tensor([ALPHABET.index(a) for a in c]) for c in chains], batch_first=True)
        real = residues != 0
        hidden = (torch.rand(residues.shape) < self.rate) & real
        targets = residues
        targets[~hidden] = -100
        return {"input_ids": residues.masked_fill(hidden, 1), "attention_mask": real.long(), "labels": targets}
# %%
plm = ElectraForMaskedLM(ElectraConfig(vocab_size=len(ALPHABET), embedding_size=16, hidden_size=16, num_hidden_layers=1,
                                       num_attention_heads=2, intermediate_size=32, max_position_embeddings=32))
args = TrainingArguments("peptide-lm", per_device_train_batch_size=8, num_train_epochs=1, remove_unused_columns=False,
                         save_strategy="no", report_to="none")
trainer = Trainer(model=plm, args=args, train_dataset=peptides, data_collator=ResidueMasker(0.2))
# %%
trainer.train()
