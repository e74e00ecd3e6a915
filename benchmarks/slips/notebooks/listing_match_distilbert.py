# %%
# Are two shop listings the same product? Cross-encoder baseline
import numpy as np
import pandas as pd
import torch
from datasets import Dataset
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import train_test_split
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import DataCollatorWithPadding, DistilBertConfig, DistilBertForSequenceClassification
from transformers import PreTrainedTokenizerFast, Trainer, TrainingArguments, set_seed

SEED = 42
MAX_LENGTH = 20
set_seed(SEED)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
shop = np.random.default_rng(9)
brands, goods = ["Norva", "Keld", "Ostrow", "Pellin"], ["kettle", "lamp", "drill", "tent", "scale"]
pairs = []
for _ in range(220):
    brand, good, size = shop.choice(brands), shop.choice(goods), shop.choice(["small", "medium", "large"])
    same = int(shop.random() < 0.5)
    extra = shop.choice(["new", "boxed", "free delivery"] if same else ["spare part", "cover only", "refill"])
    other = good if same else shop.choice(goods)
    pairs.append((f"{brand} {good} {size}", f"{size} {other} by {brand} {extra}", same))
pd.DataFrame(pairs, columns=["title_1", "title_2", "label"]).to_csv("pairs.csv", index=False)
# %%
df = pd.read_csv("pairs.csv").drop_duplicates(["title_1", "title_2"])
df_train, df_valid = train_test_split(df, test_size=0.2, stratify=df["label"], random_state=SEED)

core = Tokenizer(models.WordLevel(unk_token="[UNK]"))
core.normalizer = normalizers.Lowercase()
core.pre_tokenizer = pre_tokenizers.Whitespace()
core.train_from_iterator(
    df_train["title_1"].tolist() + df_train["title_2"].tolist(),
    trainers.WordLevelTrainer(special_tokens=["[PAD]", "[UNK]", "[CLS]", "[SEP]"], show_progress=False),
)
core.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
tokz = PreTrainedTokenizerFast(
    tokenizer_object=core, pad_token="[PAD]", unk_token="[UNK]", model_input_names=["input_ids", "attention_mask"]
)
# %%
def make_ds(frame):
    enc = tokz(frame["title_1"].tolist(), frame["title_2"].tolist(), truncation=True, max_length=MAX_LENGTH)
    return Dataset.from_dict({**enc, "labels": frame["label"].tolist()})


def compute_metrics(eval_pred):
    guess = eval_pred.predictions.argmax(axis=-1)
    return {"accuracy": accuracy_score(eval_pred.label_ids, guess), "f1": f1_score(eval_pred.label_ids, guess)}


ds_train, ds_valid = make_ds(df_train), make_ds(df_valid)
# %%
model = DistilBertForSequenceClassification(DistilBertConfig(
    vocab_size=len(tokz), dim=32, n_layers=1, n_heads=2, hidden_dim=48,
    max_position_embeddings=MAX_LENGTH, pad_token_id=tokz.pad_token_id,
    id2label={0: "different", 1: "same"}, label2id={"different": 0, "same": 1},
)).to(device)

args = TrainingArguments(
    "outputs", num_train_epochs=3, learning_rate=8e-3, lr_scheduler_type="cosine",
    per_device_train_batch_size=20, per_device_eval_batch_size=64,
    eval_strategy="epoch", logging_strategy="epoch", save_strategy="no",
    fp16=device == "cuda", dataloader_pin_memory=device == "cuda",
    report_to="none", disable_tqdm=True, seed=SEED,
)
trainer = Trainer(
    model, args, train_dataset=ds_train, eval_dataset=ds_valid,
    data_collator=DataCollatorWithPadding(tokz), compute_metrics=compute_metrics,
)
trainer.train()
# %%
result = trainer.predict(ds_valid)
print({k: round(result.metrics[k], 3) for k in ("test_accuracy", "test_f1")})
scored = df_valid.assign(p_same=torch.from_numpy(result.predictions).float().softmax(-1)[:, 1].numpy())
scored["miss"] = (scored["label"] - scored["p_same"]).abs()
print(scored.nlargest(3, "miss"))
scored.to_csv("valid_predictions.csv", index=False)
