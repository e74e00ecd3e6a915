# %%
import pandas as pd
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BertTokenizer, DistilBertConfig
from transformers import DistilBertForSequenceClassification, Trainer, TrainingArguments, set_seed

set_seed(8)
examples = {
    "account": ["i forgot my password", "please change my email"],
    "billing": ["i was charged twice", "where is my invoice"],
    "delivery": ["the parcel is late", "it went to the wrong address"],
    "feedback": ["great service thanks", "your staff were rude"],
    "refund": ["i want my money back", "how do i return this"],
    "technical": ["the app keeps crashing", "the page will not load"],
}
tickets = pd.DataFrame([(text, team) for team, texts in examples.items() for text in texts], columns=["text", "team"])
# %%
checkpoint = "models/distilbert-sentiment"
vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted(set(" ".join(tickets.text).split()))
BertTokenizer(vocab={w: i for i, w in enumerate(vocab)}).save_pretrained(checkpoint)
DistilBertForSequenceClassification(DistilBertConfig(
    vocab_size=len(vocab), dim=16, n_layers=1, n_heads=2, hidden_dim=32,
    id2label={0: "negative", 1: "neutral", 2: "positive"},
)).save_pretrained(checkpoint)
# %%
tokenizer = AutoTokenizer.from_pretrained(checkpoint)
dataset = Dataset.from_pandas(tickets).class_encode_column("team").rename_column("team", "labels")
dataset = dataset.map(lambda b: tokenizer(b["text"], padding="max_length", max_length=10, return_token_type_ids=False), batched=True)
print(dataset.features["labels"])
# %%
model = AutoModelForSequenceClassification.from_pretrained(checkpoint)
training_args = TrainingArguments(output_dir="router", num_train_epochs=2, per_device_train_batch_size=4, weight_decay=0.01,
                                  save_strategy="no", report_to="none", disable_tqdm=True)
trainer = Trainer(model=model, args=training_args, train_dataset=dataset)
# %%
trainer.train()
