# %%
import tempfile
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

torch.manual_seed(4)
device = "cuda" if torch.cuda.is_available() else "cpu"

texts = ["a wonderful film", "dull and far too long", "i loved every minute", "a terrible script", "great acting", "i hated it", "warm and very funny", "an awful mess"]
labels = [1, 0, 1, 0, 1, 0, 1, 0]
# %%
name = "distilbert/distilbert-base-uncased"
tokenizer = AutoTokenizer.from_pretrained(name)
rows = [{**tokenizer(text), "labels": label} for text, label in zip(texts, labels)]
model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=2)
model.distilbert.embeddings.requires_grad_(False)
model.distilbert.transformer.layer[:4].requires_grad_(False)
# %%
with tempfile.TemporaryDirectory() as folder:
    args = TrainingArguments(folder, max_steps=6, per_device_train_batch_size=8, learning_rate=1e-4, warmup_steps=2, logging_steps=1, save_strategy="no", report_to="none", disable_tqdm=True, use_cpu=device == "cpu")
    trainer = Trainer(model=model, args=args, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
