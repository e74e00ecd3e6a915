# %%
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import T5Config, T5ForConditionalGeneration, Trainer, TrainingArguments, set_seed

set_seed(23)
lexicon = [{"letters": torch.randint(2, 28, (n,)), "phones": torch.cat([torch.randint(28, 60, (n - 1,)), torch.tensor([1])])}
           for n in torch.randint(3, 10, (24,)).tolist()]
g2p = T5ForConditionalGeneration(T5Config(vocab_size=60, d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2, decoder_start_token_id=0))
# %%
def batchify(entries):
    letters = pad_sequence([e["letters"] for e in entries], batch_first=True)
    phones = pad_sequence([e["phones"] for e in entries], batch_first=True, padding_value=-100)
    return {"input_ids": letters, "attention_mask": letters.ne(0).long(), "labels": phones}
# %%
class SmoothingTrainer(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        gold = inputs["labels"]
        outputs = model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"],
                        decoder_input_ids=model.prepare_decoder_input_ids_from_labels(gold))
        objective = nn.CrossEntropyLoss(ignore_index=model.config.pad_token_id, label_smoothing=0.05)
        loss = objective(outputs.logits.flatten(0, 1), gold.flatten())
        return (loss, outputs) if return_outputs else loss

args = TrainingArguments("g2p", per_device_train_batch_size=8, num_train_epochs=1, remove_unused_columns=False, save_strategy="no", report_to="none")
trainer = SmoothingTrainer(model=g2p, args=args, train_dataset=lexicon, data_collator=batchify)
# %%
trainer.train()
