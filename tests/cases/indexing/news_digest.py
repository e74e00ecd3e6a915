# %%
import torch
from datasets import Dataset
from transformers import BartConfig, BartForConditionalGeneration, BertTokenizer

torch.manual_seed(9)
device = "cuda" if torch.cuda.is_available() else "cpu"
news = Dataset.from_dict({"article": [
    "the mayor opened a new bridge over the river on monday after two years of work",
    "heavy rain closed several roads in the north and trains were late all day",
    "the local team won the cup final with a goal in the last minute",
    "prices of bread and milk rose again in march according to a new report",
]})
# %%
vocab = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"] + sorted(set(" ".join(news["article"]).split()))
tokenizer = BertTokenizer(vocab={w: i for i, w in enumerate(vocab)})
config = BartConfig(vocab_size=len(tokenizer), d_model=16, encoder_layers=1, decoder_layers=1, encoder_attention_heads=2,
                    decoder_attention_heads=2, encoder_ffn_dim=24, decoder_ffn_dim=24, max_position_embeddings=40)
model = BartForConditionalGeneration(config).to(device).eval()
# %%
gen_kwargs = {
    "num_beams": 2,
    "min_length": 20,
    "max_length": 142,
    "length_penalty": 2.0,
    "no_repeat_ngram_size": 3,
}

def summarize(batch):
    inputs = tokenizer(batch["article"], padding=True, truncation=True, max_length=32, return_tensors="pt").to(device)
    output = model.generate(inputs["input_ids"], attention_mask=inputs["attention_mask"], **gen_kwargs)
    return {"summary_ids": output.tolist(), "summary": tokenizer.batch_decode(output, skip_special_tokens=True)}
# %%
results = news.map(summarize, batched=True, batch_size=2)
results.to_pandas()[["article", "summary"]]
