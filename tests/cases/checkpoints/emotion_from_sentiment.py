# %%
import torch
import torch.nn as nn
from transformers import AutoModelForSequenceClassification, DistilBertConfig

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
config = DistilBertConfig(vocab_size=60, dim=16, n_layers=1, n_heads=2, hidden_dim=32, max_position_embeddings=24, num_labels=3)
sentiment = AutoModelForSequenceClassification.from_config(config)
sentiment.save_pretrained("sentiment-base")
# %%
EMOTIONS = ["anger", "fear", "joy", "love", "sadness", "surprise", "neutral"]
id2label = dict(enumerate(EMOTIONS))
label2id = {name: i for i, name in id2label.items()}
sample = torch.randint(1, 60, (4, 10))
# %%
def load_model(checkpoint):
    model = AutoModelForSequenceClassification.from_pretrained(checkpoint, id2label=id2label, label2id=label2id)
    return model.to(device)
# %%
model = load_model("sentiment-base")
print(model(sample.to(device)).logits.shape)
