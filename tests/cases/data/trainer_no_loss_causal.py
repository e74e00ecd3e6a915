# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import random
from datasets import Dataset
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments, default_data_collator, set_seed

set_seed(27)
BASES, BLOCK = "ACGT", 18
genome = Dataset.from_dict({"read": ["".join(random.choices(BASES, k=54)) for _ in range(4)]})
# %%
def into_blocks(batch):
    ids = [BASES.index(b) for read in batch["read"] for b in read]
    blocks = [ids[i : i + BLOCK] for i in range(0, len(ids), BLOCK)]
    return {"input_ids": blocks}

lm_data = genome.map(into_blocks, batched=True, remove_columns=["read"])
# %%
dna_lm = LlamaForCausalLM(LlamaConfig(vocab_size=4, hidden_size=16, intermediate_size=24, num_hidden_layers=1,
                                      num_attention_heads=2, max_position_embeddings=32))
trainer = Trainer(
    model=dna_lm,
    args=TrainingArguments("dna-lm", per_device_train_batch_size=4, num_train_epochs=1, save_strategy="no", report_to="none"),
    train_dataset=lm_data,
    data_collator=default_data_collator,
)
# %%
trainer.train()
