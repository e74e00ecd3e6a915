# %%
import tempfile
import pandas as pd
from datasets import Dataset
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer, Trainer, TrainingArguments

texts = ["man thrilled to attend fifth meeting", "council approves new library", "cat declares sofa independent",
         "rain expected on friday", "local dad defeats thermostat", "train fares rise in march",
         "nation shocked by monday again", "school opens science wing"]
headlines = pd.DataFrame({"headline": texts, "is_sarcastic": [1, 0] * 4})
vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted({w for t in texts for w in t.split()})
tok = BertTokenizer(vocab={w: i for i, w in enumerate(vocab)})

# %%
def tok_func(rows):
    return tok(rows["headline"], truncation=True)

ds = Dataset.from_pandas(headlines)
tok_ds = ds.map(tok_func, batched=True)

# %%
def get_trainer(train_ds):
    config = BertConfig(vocab_size=len(tok), hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=24, num_labels=2)
    targs = TrainingArguments(tempfile.mkdtemp(), learning_rate=8e-4, per_device_train_batch_size=4, num_train_epochs=1,
                              save_strategy="no", report_to="none")
    return Trainer(BertForSequenceClassification(config), targs, train_dataset=train_ds, processing_class=tok)

trainer = get_trainer(tok_ds)

# %%
trainer.train();
