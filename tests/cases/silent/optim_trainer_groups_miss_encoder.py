# %%
import tempfile
import torch
from torch import nn
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

torch.manual_seed(111)
device = "cuda" if torch.cuda.is_available() else "cpu"

queue = torch.arange(96) % 3
words = torch.randint(14, 40, (96, 8))
words[:, 0] = 1
words[torch.arange(96), torch.randint(1, 8, (96,))] = 5 + queue
tickets = [{"input_ids": w, "labels": q} for w, q in zip(words, queue)]
# %%
config = BertConfig(vocab_size=40, hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32,
                    max_position_embeddings=8, num_labels=3, initializer_range=0.1,
                    hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
router = BertForSequenceClassification(config)

# Train the whole network, with a higher rate for the head.
body = [p for n, p in router.named_parameters() if n.startswith("roberta.")]
head = [p for n, p in router.named_parameters() if n.startswith("classifier.")]
adamw = torch.optim.AdamW([{"params": body, "lr": 2e-3}, {"params": head, "lr": 1e-2}])
# %%
args = TrainingArguments(tempfile.mkdtemp(), num_train_epochs=20, per_device_train_batch_size=16, logging_steps=21,
                         report_to=[], save_strategy="no", disable_tqdm=True, use_cpu=True)
trainer = Trainer(model=router, args=args, train_dataset=tickets, optimizers=(adamw, None))
trainer.train()
