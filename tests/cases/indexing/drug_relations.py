# %%
import pandas as pd
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BertConfig, BertModel, BertTokenizer
from transformers import DataCollatorWithPadding, Trainer, TrainingArguments, set_seed

set_seed(3)
df = pd.DataFrame([
    ("aspirin relieves a mild headache", "aspirin", "headache", 0),
    ("codeine often causes nausea", "codeine", "nausea", 1),
    ("the fever went down after ibuprofen", "ibuprofen", "fever", 0),
    ("a rash appeared after penicillin", "penicillin", "rash", 1),
    ("insulin is given for diabetes", "insulin", "diabetes", 0),
    ("dizziness was reported with morphine", "morphine", "dizziness", 1),
    ("penicillin cleared the infection", "penicillin", "infection", 0),
    ("aspirin can lead to bleeding", "aspirin", "bleeding", 1),
], columns=["sentence", "drug", "effect", "label"])
# %%
MODEL_DIR = "input/clinical-bert-tiny"
words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted(set(" ".join(df.sentence).split()))
BertTokenizer(vocab={w: i for i, w in enumerate(words)}).save_pretrained(MODEL_DIR)
BertModel(BertConfig(vocab_size=len(words), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                     intermediate_size=24, max_position_embeddings=64)).save_pretrained(MODEL_DIR)
# %%
tokenizer = AutoTokenizer.from_pretrained(MODEL_DIR)
tokenizer.add_tokens(["<e1>", "</e1>", "<e2>", "</e2>"])

def mark_entities(row):
    text = row["sentence"].replace(row["drug"], f"<e1> {row['drug']} </e1>")
    text = text.replace(row["effect"], f"<e2> {row['effect']} </e2>")
    return tokenizer(text, truncation=True, max_length=32)

train_ds = Dataset.from_pandas(df).map(mark_entities, remove_columns=["sentence", "drug", "effect"])
# %%
def get_model():
    model = AutoModelForSequenceClassification.from_pretrained(MODEL_DIR, num_labels=2)
    model.resize_token_embeddings(tokenizer.vocab_size)
    return model

args = TrainingArguments("relations", per_device_train_batch_size=4, num_train_epochs=2, learning_rate=5e-4,
                         save_strategy="no", report_to="none", disable_tqdm=True)
trainer = Trainer(model=get_model(), args=args, train_dataset=train_ds, data_collator=DataCollatorWithPadding(tokenizer))
# %%
trainer.train()
