# %%
from dataclasses import dataclass

from datasets import Dataset
from transformers import BartConfig, BartForConditionalGeneration, BertTokenizer, DataCollatorForSeq2Seq
from transformers import Seq2SeqTrainer, Seq2SeqTrainingArguments, set_seed

set_seed(2)
triples = [("formal", "gonna be late", "i will arrive late"), ("casual", "i do not know", "no idea"),
           ("formal", "thanks a lot", "i am very grateful"), ("short", "we will meet at the usual place", "usual place"),
           ("casual", "please wait a moment", "hang on"), ("short", "the meeting has been moved to monday", "moved to monday"),
           ("formal", "no idea", "i do not know"), ("casual", "i am very tired", "so tired")]

@dataclass
class DataArguments:
    styles: tuple = ("formal", "casual", "short")
    max_source_length: int = 16
    max_target_length: int = 12

data_args = DataArguments()
# %%
def load_backbone():
    words = sorted({w for _, src, tgt in triples for w in f"{src} {tgt}".split()})
    tok = BertTokenizer(vocab={w: i for i, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + words)},
                        model_input_names=["input_ids", "attention_mask"])
    config = BartConfig(vocab_size=len(tok), d_model=16, encoder_layers=1, decoder_layers=1, encoder_attention_heads=2,
                        decoder_attention_heads=2, encoder_ffn_dim=32, decoder_ffn_dim=32, max_position_embeddings=64,
                        pad_token_id=0, bos_token_id=2, eos_token_id=3, decoder_start_token_id=3, forced_eos_token_id=3)
    return tok, BartForConditionalGeneration(config)

tokenizer, model = load_backbone()
# %%
class ControlCodeProcessor:
    def __init__(self, tokenizer, args):
        self.tokenizer, self.args = tokenizer, args
        self.codes = {style: f"<{style}>" for style in args.styles}
        self.tokenizer.add_tokens(list(self.codes.values()), special_tokens=True)

    def __call__(self, row):
        item = self.tokenizer(f"{self.codes[row['style']]} {row['source']}", truncation=True, max_length=self.args.max_source_length)
        item["labels"] = self.tokenizer(row["target"], truncation=True, max_length=self.args.max_target_length)["input_ids"]
        return item

raw = Dataset.from_list([dict(zip(("style", "source", "target"), t)) for t in triples])
processor = ControlCodeProcessor(tokenizer, data_args)
train_dataset = raw.map(processor, remove_columns=raw.column_names)
# %%
training_args = Seq2SeqTrainingArguments("restyle", per_device_train_batch_size=4, num_train_epochs=2, save_strategy="no", report_to="none")
trainer = Seq2SeqTrainer(model=model, args=training_args, train_dataset=train_dataset,
                         data_collator=DataCollatorForSeq2Seq(tokenizer, model=model))
# %%
trainer.train()
