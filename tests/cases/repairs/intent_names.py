# %%
import torch
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
utterances = ["play some jazz", "set an alarm for six", "will it rain tomorrow", "skip this song", "wake me at seven"]
intents = ["music", "alarm", "weather"]
id2intent = dict(enumerate(intents))
words = sorted({w for line in utterances for w in line.lower().split()})
specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
tokenizer = BertTokenizer(vocab={w: i for i, w in enumerate(specials + words)})

# %%
config = BertConfig(vocab_size=len(tokenizer), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                    intermediate_size=32, num_labels=len(intents), initializer_range=1.0)
model = BertForSequenceClassification(config).to(device).eval()

def classify(texts):
    batch = tokenizer(texts, padding=True, return_tensors="pt").to(device)
    with torch.no_grad():
        logits = model(**batch).logits
    best = logits.argmax(dim=-1)
    return [id2intent[i] for i in best]

# %%
answers = classify(utterances)
for text, intent in zip(utterances, answers):
    print(text, "->", intent)
