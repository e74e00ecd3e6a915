# %%
import torch
import torch.nn.functional as F
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BertConfig, BertForSequenceClassification, BertTokenizer

torch.manual_seed(37)
device = "cuda" if torch.cuda.is_available() else "cpu"
common = "the train is late on time cancelled full bus very again today".split()
rare = "signal failure platform replacement strike driver shortage overcrowded delayed diverted points frozen leaves line branch express".split()

def publish(folder, words, width):
    vocab = {w: i for i, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    BertTokenizer(vocab=vocab).save_pretrained(folder)
    BertForSequenceClassification(BertConfig(vocab_size=len(vocab), hidden_size=width, num_hidden_layers=1, num_attention_heads=2,
                                             intermediate_size=32, max_position_embeddings=32, num_labels=3)).save_pretrained(folder)

publish("zoo/rail-large", sorted(common + rare), 32)
publish("zoo/rail-mini", common, 8)
# %%
def load(folder):
    return AutoTokenizer.from_pretrained(folder), AutoModelForSequenceClassification.from_pretrained(folder).to(device)

teacher_tok, teacher = load("zoo/rail-large")
student_tok, student = load("zoo/rail-mini")
opt = torch.optim.AdamW(student.parameters(), lr=1e-3)
notes = ["the train is late again", "bus is very full today", "signal failure on the branch line", "the express is on time",
         "train cancelled driver shortage", "replacement bus is late"]
# %%
def distil_step(texts, temperature=2.0):
    batch = teacher_tok(texts, padding=True, return_tensors="pt").to(device)
    with torch.no_grad():
        soft = (teacher(**batch).logits / temperature).softmax(-1)
    guess = student(**batch).logits / temperature
    loss = F.kl_div(guess.log_softmax(-1), soft, reduction="batchmean")
    opt.zero_grad()
    loss.backward()
    opt.step()
    return loss.item()
# %%
gaps = [distil_step(notes[i:i + 2]) for i in range(0, len(notes), 2)]
