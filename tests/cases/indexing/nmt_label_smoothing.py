# %%
import torch
import torch.nn.functional as F
from torch import nn
from transformers import T5Config, T5ForConditionalGeneration, Trainer, TrainingArguments, set_seed

set_seed(21)
VOCAB, PAD, EOS = 60, 0, 1
bitext = [{"src": torch.randint(2, VOCAB, (n + 2,)).tolist() + [EOS], "tgt": torch.randint(2, VOCAB, (n,)).tolist() + [EOS]}
          for n in (4, 7, 5, 9, 3, 6, 8, 2)]
# %%
def collate_pairs(pairs):
    def pad(key, value):
        width = max(len(p[key]) for p in pairs)
        return torch.tensor([p[key] + [value] * (width - len(p[key])) for p in pairs])

    input_ids = pad("src", PAD)
    return {"input_ids": input_ids, "attention_mask": input_ids.ne(PAD).long(), "labels": pad("tgt", -100)}
# %%
class LabelSmoothing(nn.Module):
    def __init__(self, size, smoothing=0.1, ignore_index=-100):
        super().__init__()
        self.size, self.smoothing, self.ignore_index = size, smoothing, ignore_index

    def forward(self, logits, target):
        logp, target = logits.reshape(-1, self.size).log_softmax(-1), target.reshape(-1)
        skip = target.eq(self.ignore_index)
        true_dist = torch.full_like(logp, self.smoothing / (self.size - 1))
        true_dist.scatter_(1, target.unsqueeze(1), 1.0 - self.smoothing)
        kl = F.kl_div(logp, true_dist, reduction="none").sum(-1)
        return kl.masked_fill(skip, 0.0).sum() / (~skip).sum()

class SmoothedTrainer(Trainer):
    criterion = LabelSmoothing(VOCAB)

    def compute_loss(self, model, inputs, return_outputs=False, **kwargs):
        outputs = model(**inputs)
        loss = self.criterion(outputs.logits, inputs["labels"])
        return (loss, outputs) if return_outputs else loss
# %%
model = T5ForConditionalGeneration(T5Config(vocab_size=VOCAB, d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2,
                                            pad_token_id=PAD, eos_token_id=EOS, decoder_start_token_id=PAD))
args = TrainingArguments("nmt", per_device_train_batch_size=4, num_train_epochs=2, remove_unused_columns=False,
                         save_strategy="no", report_to="none")
trainer = SmoothedTrainer(model=model, args=args, train_dataset=bitext, data_collator=collate_pairs)
# %%
trainer.train()
