# %%
import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (DataCollatorForLanguageModeling, LlamaConfig, LlamaForCausalLM,
                          PreTrainedTokenizerFast, Trainer, TrainingArguments, set_seed)

set_seed(3)
device = "cuda" if torch.cuda.is_available() else "cpu"
steps = ["boil the pasta", "chop the onion and fry it in butter", "whisk two eggs with milk until smooth and pale",
         "add salt", "bake the bread for forty minutes", "stir the soup slowly",
         "peel the apples and slice them thin", "serve it warm with rice and a little lemon"]
# %%
# stand-in for the base checkpoint
words = ["<unk>", "<s>", "</s>"] + sorted({w for s in steps for w in s.split()})
core = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, unk_token="<unk>"))
core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
PreTrainedTokenizerFast(tokenizer_object=core, unk_token="<unk>", bos_token="<s>", eos_token="</s>").save_pretrained("tiny-base")
LlamaForCausalLM(LlamaConfig(vocab_size=len(words), hidden_size=16, intermediate_size=32, num_hidden_layers=1,
                             num_attention_heads=2, max_position_embeddings=64)).save_pretrained("tiny-base")
# %%
def load(path):
    tok = PreTrainedTokenizerFast.from_pretrained(path)
    lm = LlamaForCausalLM.from_pretrained(path)
    if tok.pad_token is None:
        tok.add_special_tokens({"pad_token": "<pad>"})
    lm.config.use_cache = False
    return tok, lm.to(device)

tokenizer, model = load("tiny-base")
# %%
train_ds = Dataset.from_dict({"text": steps}).map(
    lambda b: tokenizer(b["text"], return_token_type_ids=False), batched=True, remove_columns="text")
trainer = Trainer(
    model=model,
    args=TrainingArguments("recipe-lm", per_device_train_batch_size=4, num_train_epochs=2, report_to="none",
                           save_strategy="no", disable_tqdm=True, use_cpu=device == "cpu"),
    train_dataset=train_ds,
    data_collator=DataCollatorForLanguageModeling(tokenizer, mlm=False),
)
# %%
trainer.train()
