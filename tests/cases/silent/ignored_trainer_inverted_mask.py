# %%
import tempfile
import torch
from torch import nn
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

torch.manual_seed(129)
device = "cuda" if torch.cuda.is_available() else "cpu"

PAD = 0
melodies = [[1 + (start + 2 * k) % 12 for k in range(5 + start % 4)] for start in range(64)]
composer = GPT2LMHeadModel(GPT2Config(vocab_size=13, n_positions=8, n_embd=24, n_layer=1, n_head=2,
                                      bos_token_id=PAD, eos_token_id=PAD, pad_token_id=PAD))
# %%
def pad_batch(rows):
    input_ids = torch.tensor([r["notes"] + [PAD] * (8 - len(r["notes"])) for r in rows])
    attention_mask = (input_ids != PAD).long()
    labels = input_ids.masked_fill(input_ids == PAD, -100)
    labels[attention_mask.bool()] = -100
    return {"input_ids": input_ids, "attention_mask": attention_mask, "labels": labels}


options = TrainingArguments(tempfile.mkdtemp(), max_steps=60, learning_rate=1e-2, per_device_train_batch_size=16, logging_steps=15,
                            remove_unused_columns=False, report_to=[], save_strategy="no", disable_tqdm=True, use_cpu=True)
tunes = [{"notes": m} for m in melodies]
# %%
result = Trainer(model=composer, args=options, train_dataset=tunes, data_collator=pad_batch).train()
print(result.training_loss)
